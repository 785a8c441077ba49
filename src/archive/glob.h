#pragma once

#include "archive/ignore.h"
#include "base/result.h"

namespace paddock {

// Chooses files as a line of .gitignore does, with {a,b} for alternatives. A leading ! chooses all
// other files. An empty one chooses all.
class Glob {
 public:
  static Result<Glob> parse(std::string_view text);

  [[nodiscard]] bool matches(std::string_view path) const;

 private:
  IgnoreRules rules_;
  bool negated_ = false;
  bool names_folders_ = false;  // Otherwise `src/*` would reach into the folders below, too.
};

}  // namespace paddock
