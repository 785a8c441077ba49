#pragma once

#include <string>
#include <string_view>

namespace paddock {

// The length of the longest prefix that is valid UTF-8.
std::size_t valid_utf8_prefix(std::string_view bytes);

// Replaces each byte that is not part of a valid character with U+FFFD.
std::string repair_utf8(std::string_view bytes);

// Drop the pieces of a character that a cut left at one end.
std::string_view without_partial_end(std::string_view bytes);
std::string_view without_partial_start(std::string_view bytes);

}  // namespace paddock
