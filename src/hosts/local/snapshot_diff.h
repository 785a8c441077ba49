#pragma once

#include "archive/walk.h"
#include "hosts/host.h"

namespace paddock {

// Compares two snapshots as their sandboxes would see them. Blocks.
Result<Changes> diff_snapshots(const DiffSpec& spec);

// Both versions of each file that differs, as `Host::export_changes` names them. Blocks.
Result<TreeItems> changed_files(const DiffSpec& spec);

}  // namespace paddock
