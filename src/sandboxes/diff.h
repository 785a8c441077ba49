#pragma once

#include "sandboxes/sandboxes.h"

namespace paddock {

// How the files of `sandbox` differ from its checkpoint `against`, from the sandbox of that name,
// or, if it is empty, from the moment when it was forked or created. No sandbox is woken.
// `how` gives the path and whether content is wanted.
Task<Result<Changes>> diff_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, DiffSpec how);

}  // namespace paddock
