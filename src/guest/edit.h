#pragma once

#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock::guest {

struct Edited {
  std::string content;
  std::int64_t replacements = 0;
};

// Replaces exact text. Without `all` it must stand in exactly one place.
Result<Edited> replace_text(std::string_view content, std::string_view old_text,
                            std::string_view new_text, bool all);

}  // namespace paddock::guest
