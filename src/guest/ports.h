#pragma once

#include "wire/guest_protocol.h"
#include "wire/rpc.h"

// The sandbox's own servers.
namespace paddock::guest {

// Asks the kernel, since a trial connection could disturb a server.
bool is_listening(std::int64_t port);

Task<Result<Empty>> connect_to_port(wire::ConnectPort request, wire::Incoming& call);

}  // namespace paddock::guest
