#pragma once

#include "archive/compare.h"
#include "archive/walk.h"

namespace paddock {

// The two trees of a sandbox that a path lies in: the workspaces, or the roots. All of it blocks.
struct Sides {
  Folder before;
  Folder after;
  Comparison how;  // It refers to the path.
};

bool is_in_workspace(const Names& path);
Result<Sides> sides_of(Fd before, Fd after, bool workspace, std::string_view path,
                       bool with_content);
// Every file that differs in the folder `path`: its old version below before/, its new one below
// after/.
Result<TreeItems> changed_files(Sides sides, std::string_view path);

}  // namespace paddock
