#pragma once

#include "client/recipe.h"

namespace paddock::cli {

// A TOML recipe or a Dockerfile, or the Dockerfile or Containerfile in a folder.
Result<client::ImageRecipe> load_recipe(std::string file,
                                        const client::BaseEnvironment& environment_of);

}  // namespace paddock::cli
