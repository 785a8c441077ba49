#pragma once

#include <sys/stat.h>

#include <deque>
#include <functional>

#include "os/atomic_file.h"

namespace paddock {

// Something in a tree.
struct TreeItem {
  Folder folder;
  std::string name;
  std::string path;  // From the top.
  struct stat info{};
  std::optional<std::string> content;  // Of a file that exists only here.

  static TreeItem with_content(std::string path, std::string content);
};

// Gives one item after another, then nothing.
using TreeItems = std::function<Result<std::optional<TreeItem>>()>;

// The items of each part in turn. A part may add further parts to the list as it goes.
TreeItems in_sequence(std::shared_ptr<std::deque<TreeItems>> parts);
TreeItems only(TreeItem item);
// With `prefix` before each path.
TreeItems below(std::string prefix, TreeItems items);

// All that is in `root`, each folder before its content. No link is followed, and what vanishes
// meanwhile is passed over.
TreeItems walk_tree(Fd root, std::function<bool(const TreeItem&)> leave_out = {});

}  // namespace paddock
