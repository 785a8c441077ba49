#pragma once

#include <span>

#include "base/text.h"

namespace paddock {

// How a built-in image is made. The texts come from the project's images/ folder.
struct Recipe {
  std::string_view name;
  std::string_view packages;
  std::string_view customize;
};

std::span<const Recipe> recipes();
Names recipe_names();

}  // namespace paddock
