#pragma once

#include <string>
#include <string_view>

#include "base/result.h"
#include "wire/file_protocol.h"

namespace paddock::guest {

struct Edited {
  std::string content;
  std::int64_t replacements = 0;
};

// Replaces exact text. Without `all` it must stand in exactly one place.
Result<Edited> replace_text(std::string_view content, std::string_view old_text,
                            std::string_view new_text, bool all);

// One after another, and all or none.
Result<Edited> apply_edits(std::string content, const std::vector<wire::Edit>& edits);

}  // namespace paddock::guest
