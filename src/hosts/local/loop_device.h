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

// Likewise for a file that several gateways may have a link to. Each has a device of its own, which
// bears the name `owner`.
Result<LoopDevice> attach_for_reading(const Fd& file, const std::string& owner);

// Whether any device of that owner still shows `file`.
bool has_loop_device(const Fd& file, const std::string& owner = {});

}  // namespace paddock
