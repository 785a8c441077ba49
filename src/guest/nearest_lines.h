#pragma once

// For the message about text that is not in a file. Pure.

#include <cstdint>
#include <optional>
#include <string>

namespace paddock::guest {

// From 1, and both are included.
struct LineRange {
  std::int64_t first = 0;
  std::int64_t last = 0;

  bool operator==(const LineRange&) const = default;
};

// As many lines as `wanted` has, where they are most like it. Empty if none are. Takes linear time.
std::optional<LineRange> nearest_lines(std::string_view content, std::string_view wanted);

// Their numbers, and their text as a JSON string. Only whole lines are shown, since a secret that
// is cut in two could not be masked.
std::string show_lines(std::string_view content, LineRange lines);

}  // namespace paddock::guest
