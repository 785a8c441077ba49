#pragma once

#include "archive/walk.h"
#include "os/process.h"

namespace paddock::client {

// Runs git in that folder, with none of its hooks.
Command git_command(const std::string& folder, const Strings& arguments);

// A .git folder for the checkout in `folder` that stands by itself, wherever its history lies: in
// another worktree, in a superproject or in borrowed objects. Its config has no credential. Paths
// begin with ".git". Empty if its .git leads nowhere.
std::vector<TreeItems> git_folder_items(const std::string& folder);

}  // namespace paddock::client
