#pragma once

#include "archive/walk.h"

namespace paddock::client {

// What is in a folder, without what that text of a .dockerignore excludes. The builder applies the
// rules once more, so where they are unusual this keeps too much and never too little.
Result<TreeItems> walk_build_context(const std::string& folder, std::string_view dockerignore);

}  // namespace paddock::client
