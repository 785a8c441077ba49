#pragma once

#include <string>
#include <vector>

#include "base/result.h"

namespace paddock {

// The data of a name's MX, SRV or TXT records, with no compressed name in it. `not_found` if there
// is no such name. Blocks.
Result<std::vector<std::string>> find_dns_records(const std::string& name, int type);

}  // namespace paddock
