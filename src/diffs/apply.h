#pragma once

#include <set>

#include "api/transfer_view.h"
#include "base/fd.h"

namespace paddock {

// Merges the changes from `before` to `after` into `folder`, as git merges a branch. A local edit
// is never lost: text gets conflict marks, and of anything else the other version is put beside
// ours, as NAME~LABEL. Nothing is written through a link. Blocks.
Result<std::vector<AppliedChange>> apply_changes(const Fd& before, const Fd& after,
                                                 const Fd& folder, const std::string& label);

// The files and links in a tree. Blocks.
Result<std::set<std::string>> files_in(const Fd& root);

// Changes whenever someone touches a path that was a conflict, or the version beside it. While the
// file has conflict marks it is always the same.
std::string conflict_fingerprint(const Fd& folder, const std::string& path,
                                 const std::string& label);

}  // namespace paddock
