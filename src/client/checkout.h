#pragma once

#include "archive/walk.h"

namespace paddock::client {

// What is in a folder, without what git ignores. Git itself is asked where it answers, since only
// it knows tracked files and the user's own rules. Elsewhere the .gitignore files decide.
Result<TreeItems> walk_checkout(const std::string& folder);

// Whether its history lies elsewhere, as that of a linked worktree or a submodule does. Its .git is
// then a file that would lead nowhere, and is left out.
bool has_detached_git(const std::string& folder);

}  // namespace paddock::client
