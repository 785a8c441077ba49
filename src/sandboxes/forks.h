#pragma once

#include "sandboxes/creation.h"

namespace paddock {

struct NewForks : Naming {
  std::int64_t count = 1;
  std::string checkpoint;
  std::optional<bool> memory;
};

// Running copies of one instant of `parent`, or of its checkpoint. All are made, or none.
Task<Result<std::vector<SandboxPtr>>> fork_sandbox(Sandboxes& sandboxes, Caller caller,
                                                   SandboxPtr parent, NewForks request,
                                                   std::stop_token stop);

}  // namespace paddock
