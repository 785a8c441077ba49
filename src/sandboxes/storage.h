#pragma once

// What takes up disk, and for whom. Pure.

#include <string>
#include <vector>

#include "api/stored_item.h"
#include "sandboxes/record.h"

namespace paddock {

// A sandbox's files, saved memory and checkpoints. The files of a checkpoint count among the
// sandbox's own, until a restore leaves them to the checkpoint alone.
std::vector<StoredItem> stored_by(const SandboxRecord& record);

// What a sandbox counts toward a limit: its own disk limit, or all that it stores if that is more.
std::int64_t counted_disk_bytes(const SandboxRecord& record);

}  // namespace paddock
