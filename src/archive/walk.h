#pragma once

#include <sys/stat.h>

#include <functional>

#include "os/atomic_file.h"

namespace paddock {

// Something in a tree.
struct TreeItem {
  Folder folder;
  std::string name;
  std::string path;  // From the top.
  struct stat info{};
};

// Gives one item after another, then nothing.
using TreeItems = std::function<Result<std::optional<TreeItem>>()>;

// All that is in `root`, each folder before its content. No link is followed, and what vanishes
// meanwhile is passed over.
TreeItems walk_tree(Fd root, std::function<bool(const TreeItem&)> leave_out = {});

}  // namespace paddock
