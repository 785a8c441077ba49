#pragma once

#include "api/images.h"

namespace paddock::client {

// How to build an image, as a file says it.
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

// The base is needed early, since $NAME in a Dockerfile may be one of its variables.
using BaseEnvironment = std::function<StringMap(const std::string& base)>;

// FROM, RUN, ENV, ARG and WORKDIR. What only describes a container, such as CMD, is passed over.
// A message begins with the line's number.
Result<ImageRecipe> parse_dockerfile(std::string_view text, const BaseEnvironment& environment_of);

}  // namespace paddock::client
