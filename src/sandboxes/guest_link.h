#pragma once

#include "egress/dialler.h"
#include "sandboxes/profile.h"
#include "sandboxes/record.h"
#include "wire/mux.h"

namespace paddock {

// Connects to a sandbox's guest, tells it who it is, and answers its requests for the network.
// What the guest may do follows from this connection, never from what it says of itself.
Task<Result<std::shared_ptr<wire::Mux>>> link_guest(Host& host, Dialler& dialler,
                                                    SandboxRecord record, Profile profile);

}  // namespace paddock
