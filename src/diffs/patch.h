#pragma once

#include "archive/change.h"

namespace paddock {

// The hunks that turn one text into another, with three lines of context.
Result<std::string> unified_hunks(std::string_view before, std::string_view after);

// A change as `git diff` writes it. For a file that is not UTF-8 text, or whose content is
// absent, it only says that the two differ.
Result<std::string> git_patch(const Change& change);

// The same as `git diff --binary --full-index` writes it, for `git apply --3way`. It needs the
// content of both versions.
Result<std::string> complete_git_patch(const Change& change);

}  // namespace paddock
