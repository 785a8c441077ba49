#pragma once

#include "sandboxes/creation.h"

namespace paddock {

struct NewForks : ForkOptions {
  std::optional<IdempotencyKey> idempotency_key;
};

// Running copies of one instant of `parent`, or of its checkpoint. All are made, or none.
Task<Result<std::vector<SandboxPtr>>> fork_sandbox(Sandboxes& sandboxes, Caller caller,
                                                   SandboxPtr parent, NewForks request,
                                                   std::stop_token stop);

}  // namespace paddock
