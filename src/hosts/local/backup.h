#pragma once

// The local host's part in a backup. Both enter private mounts, so the process must have only one
// thread, and both wait for the host folder's lock.

#include <functional>

#include "base/process.h"

namespace paddock {

// Calls `copy` while the disks lie still; sandboxes that run wait to write. It is given the entries
// of the image cache that the disks need.
Result<> while_disks_rest(const std::string& folder, const std::string& images,
                          const std::function<Result<>(const Strings&)>& copy);

// Makes an unpacked host folder a host of its own, whose disks fit copies of their images.
Result<> adopt_host_folder(const std::string& folder);

}  // namespace paddock
