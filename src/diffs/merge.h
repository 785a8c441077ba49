#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock {

struct MergedText {
  std::string text;
  bool conflicts = false;
};

// Joins two sets of changes to `base`, as git does. Where they touch and differ, both stand in the
// result between conflict marks, ours as "local" and theirs as `label`.
Result<MergedText> merge_texts(std::string_view base, std::string_view ours,
                               std::string_view theirs, const std::string& label);

// Whether `ours` has taken their changes before: undoing them and merging again gives it back. A
// second merge could take them twice, if the new lines resemble the old.
bool is_merged_already(std::string_view base, std::string_view ours, std::string_view theirs);

// Whether the text has the marks that such a merge left.
bool has_conflict_marks(std::string_view text, const std::string& label);

// How much of the longer text is made of lines that both have, from 0 to 1.
double similarity(std::string_view a, std::string_view b);

}  // namespace paddock
