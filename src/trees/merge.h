#pragma once

#include <string>
#include <string_view>

namespace paddock {

struct MergedText {
  std::string text;
  bool conflicts = false;
};

// Joins two sets of changes to `base`, line by line. Where they touch and differ, both stand in the
// result between git's conflict marks, ours as "local" and theirs as `label`.
MergedText merge_texts(std::string_view base, std::string_view ours, std::string_view theirs,
                       std::string_view label);

// The line that ends a conflict.
std::string conflict_end(std::string_view label);

// How much of the longer text is made of lines that both have, from 0 to 1.
double similarity(std::string_view a, std::string_view b);

}  // namespace paddock
