#pragma once

#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace paddock {

struct LoopDevice {
  std::string path;
  Fd fd;
};

// The device that already shows `file`, as it does while sandboxes of an earlier gateway run, or
// else a new one. The kernel detaches it when its last user has gone.
Result<LoopDevice> attach_loop_device(const Fd& file);

// Whether any device still shows `file`.
bool has_loop_device(const Fd& file);

}  // namespace paddock
