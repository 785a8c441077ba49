#pragma once

#include <variant>

#include "api/images.h"

namespace paddock::cli {

struct ImageRecipe {
  std::string base;
  std::string size;
  StringMap env;
  std::vector<BuildStep> steps;

  static void describe(Fields<ImageRecipe>& fields) {
    fields.required("base", &ImageRecipe::base);
    fields.optional("size", &ImageRecipe::size);
    fields.required("env", &ImageRecipe::env);
    fields.required("steps", &ImageRecipe::steps);
  }
};

// Only the builder knows what it means.
struct Dockerfile {
  std::string path;
  std::string text;
};

// A TOML recipe or a Dockerfile, or the Dockerfile or Containerfile in a folder.
Result<std::variant<ImageRecipe, Dockerfile>> load_recipe(std::string file);

}  // namespace paddock::cli
