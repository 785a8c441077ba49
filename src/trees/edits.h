#pragma once

#include <span>

#include "base/text.h"

namespace paddock {

using Lines = std::span<const std::string_view>;

struct Edit {
  char sign;  // ' ', '-' or '+'.
  std::string_view line;
};

// Each with its line break, if it has one.
Names lines_of(std::string_view text);

// The fewest insertions and deletions that turn `a` into `b`.
std::vector<Edit> edit_script(Lines a, Lines b);

}  // namespace paddock
