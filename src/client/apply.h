#pragma once

#include "api/transfer_view.h"
#include "base/fd.h"

namespace paddock::client {

// Merges the changes from `before` to `after` into `folder`, as git merges a branch. A local edit
// is never lost: text gets conflict marks, and of anything else the other version is put beside
// ours, as NAME~LABEL. Nothing is written through a link. Blocks.
Result<std::vector<AppliedChange>> apply_changes(const Fd& before, const Fd& after,
                                                 const Fd& folder, const std::string& label);

}  // namespace paddock::client
