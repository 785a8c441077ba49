#pragma once

#include "operations/operation.h"
#include "sandboxes/storage.h"

namespace paddock {

// All that the caller stores, or for an administrator the workspace, the largest first.
Task<std::vector<StoredItem>> stored_items(const Call& call);

// If a call failed for lack of disk, adds to its remedy what the caller could delete.
Task<> suggest_deletions(const Call& call, Error& error);

}  // namespace paddock
