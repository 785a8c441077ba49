#pragma once

// A sandbox's network namespace has no way out: the other end of its eth0 lies in it too. Each
// function takes a pidfd of a process in it, and blocks.

#include <string>

#include "base/fd.h"
#include "base/result.h"
#include "hosts/local/confinement.h"

namespace paddock {

// Makes eth0 with the default route.
Result<> make_network(const Fd& process, Confinement confinement);
// Redirects DNS and outbound TCP to the guest.
Result<> load_network_rules(const Fd& process, Confinement confinement);

// Those of this one process. After a restore their far ends are gone, and it would wait on them for
// ever.
void cut_outbound_connections(pid_t id, const Fd& process);

// CRIU blocks the network and takes over each connection for the length of a dump. If it was killed
// meanwhile, these undo that: the first once, and the second for each process.
Result<> unblock_network(const Fd& process, Confinement confinement);
void release_connections(pid_t id, const Fd& process);

// A TCP connection to the guest, from a socket made inside its namespace. Unlike a Unix socket
// from outside, it can stay open during a dump. Also sets the host name, which the sandbox cannot.
Result<Fd> connect_to_guest(const Fd& process, const std::string& hostname);

}  // namespace paddock
