#include "images/recipes.h"

#include <array>

namespace paddock {
namespace {

constexpr std::array<Recipe, 1> built_in{{
    {.name = "base",
     .packages =
#include "embedded/images/base/packages.inc"
         , .customize =
#include "embedded/images/base/customize.sh.inc"
    },
}};

}  // namespace

std::span<const Recipe> recipes() { return built_in; }

Names recipe_names() {
  Names names;
  for (const auto& recipe : built_in) names.push_back(recipe.name);
  return names;
}

}  // namespace paddock
