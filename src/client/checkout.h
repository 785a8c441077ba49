#pragma once

#include "archive/walk.h"

namespace paddock::client {

enum class History : std::uint8_t { included, left_out };

// What is in a folder, without what git ignores. Git itself is asked where it answers, since only
// it knows tracked files and the user's own rules. Elsewhere the .gitignore files decide.
Result<TreeItems> walk_checkout(const std::string& folder, History history,
                                std::function<void(const std::string& path)> on_ignored = {});

}  // namespace paddock::client
