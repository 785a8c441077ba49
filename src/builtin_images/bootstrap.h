#pragma once

#include "base/fields.h"
#include "builtin_images/recipes.h"
#include "os/process.h"

namespace paddock {

// Installs the recipe in `draft`/root: as a layer on the layers `below`, or else with its
// distribution.
Result<> bootstrap(const Recipe& recipe, const std::string& below, const std::string& draft,
                   const LineSink& progress);

// Moves a tree of our own making to the sandboxes' id range, and gives a digest of its content.
Result<std::string> seal_tree(const std::string& root);

}  // namespace paddock
