#pragma once

#include "archive/change.h"
#include "base/fd.h"

namespace paddock {

struct Comparison {
  // Only this file or folder, as names from the top. It is shown even if it is ignored.
  Names focus;
  std::string prefix;  // For each reported path.
  bool with_content = false;
  Names hidden;  // Names at the top that are left out.

  std::size_t max_changes = 5000;
};

// Adds to `found` how the files and links of two trees differ, leaving out .git and what git would
// ignore. Either descriptor may be empty, for an empty tree. The trees are hostile but at rest:
// no link is followed, and nothing but regular files and folders is opened. Blocks.
Result<> compare_trees(const Fd& before, const Fd& after, const Comparison& how, Changes& found);

}  // namespace paddock
