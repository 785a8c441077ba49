#pragma once

#include "base/fields.h"
#include "base/process.h"
#include "images/recipes.h"

namespace paddock {

// Installs Debian and the recipe's packages in `draft`/root.
Result<> bootstrap(const Recipe& recipe, const std::string& draft, const LineSink& progress);

// Moves a tree of our own making to the sandboxes' id range, and gives a digest of its content.
Result<std::string> seal_tree(const std::string& root);

StringMap built_in_environment();

}  // namespace paddock
