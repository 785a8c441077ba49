#pragma once

#include "api/sandboxes.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// Changes all that `args` names, or nothing. Its cost cap must have been checked.
Task<Result<>> update_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                              api::UpdateSandbox args, std::stop_token stop);

}  // namespace paddock
