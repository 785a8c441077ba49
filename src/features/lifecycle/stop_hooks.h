#pragma once

#include "features/secrets/leases.h"

namespace paddock {

// Runs a profile's on_stop hooks. Whatever becomes of them, the sandbox is stopped afterwards.
class StopHooks : public LifecycleHooks {
 public:
  StopHooks(Sandboxes& sandboxes, Leases& leases) : sandboxes_(sandboxes), leases_(leases) {}

  // Wakes a sandbox that sleeps. One that is stopped has had its hooks.
  Task<std::string> before_stop(SandboxPtr sandbox, std::stop_token stop) override;

 private:
  Task<Result<>> run_all(SandboxPtr sandbox, std::stop_token stop);
  Task<Result<>> run_one(const SandboxHandle& handle, Hook hook, Deadline deadline,
                         std::stop_token stop);

  Sandboxes& sandboxes_;
  Leases& leases_;
};

}  // namespace paddock
