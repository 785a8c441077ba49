#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace paddock {

using Names = std::vector<std::string_view>;
using Strings = std::vector<std::string>;

std::string lowercase(std::string_view text);
std::string_view trim(std::string_view text);
std::string_view without_byte_order_mark(std::string_view text);
// Leaves out empty parts.
Names split(std::string_view text, char separator);
std::string join(const Names& parts, std::string_view separator);
std::optional<std::int64_t> parse_integer(std::string_view text);

// The names of a map's keys, in its order.
template <class Map>
Names keys_of(const Map& map) {
  Names keys;
  for (const auto& entry : map) keys.emplace_back(entry.first);
  return keys;
}

// Valid UTF-8 without control characters, cut with an ellipsis after `max_bytes`.
std::string one_line(std::string_view text, std::size_t max_bytes);

// Someone else's text as it stands in a message: on one line, short, and in quotes.
std::string quote(std::string_view text);

// One word of a POSIX shell command line.
std::string shell_word(std::string_view text);

std::string shell_line(const std::vector<std::string>& words);
// A remedy for a wrong name: the nearest valid one if any is near, or else the valid ones.
std::string suggest(std::string_view wrong, const Names& valid);

// Adds to a text, with a space between the two unless it is empty.
void append_words(std::string& text, std::string_view more);

}  // namespace paddock
