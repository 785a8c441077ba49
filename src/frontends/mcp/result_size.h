#pragma once

// Clients cut a long result, or put it in a file that the model cannot page through. So a result is
// cut here, where it can say so.

#include "base/json.h"

namespace paddock::mcp {

inline constexpr std::size_t default_result_bytes = 30'000;

// Keeps the head and the tail.
std::string fit_text(std::string_view text, std::size_t limit);

// For a result whose operation has not kept to the limit itself. Long texts lose their middles, and
// if that is not enough, long lists their ends.
void fit_object(json::object& result, std::size_t limit);

}  // namespace paddock::mcp
