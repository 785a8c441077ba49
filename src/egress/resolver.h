#pragma once

// Name lookups by c-ares, on the event loop. They follow /etc/hosts and /etc/resolv.conf.

#include "base/task.h"
#include "net/address.h"

namespace paddock {

// IPv4 comes first, since a broken IPv6 route is common. `not_found` if there is no such name.
Task<Result<std::vector<IpAddress>>> look_up_addresses(std::string name);

// The data of a name's MX, SRV or TXT records, with no compressed name in it. `not_found` if there
// is no such name.
Task<Result<std::vector<std::string>>> look_up_records(std::string name, int type);

}  // namespace paddock
