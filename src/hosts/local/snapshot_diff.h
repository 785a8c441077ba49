#pragma once

#include "hosts/host.h"

namespace paddock {

// Compares two snapshots as their sandboxes would see them. Blocks.
Result<Changes> diff_snapshots(const DiffSpec& spec);

}  // namespace paddock
