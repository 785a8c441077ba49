#pragma once

#include "features/secrets/leases.h"

namespace paddock {

// Keeps the lease of a job in the background until the job ends.
Task<> hold_until_end(SandboxHandle handle, std::string job, std::shared_ptr<Lease> lease);

// Runs the hook that a sandbox's guest waits at, since it has secrets.
Task<> run_leased_hook(Sandboxes& sandboxes, Leases& leases, SandboxPtr sandbox, std::string key);

}  // namespace paddock
