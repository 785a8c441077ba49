#include "base/text.h"

#include <algorithm>
#include <charconv>
#include <numeric>

#include "base/utf8.h"

namespace paddock {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const auto first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string_view without_byte_order_mark(std::string_view text) {
  return text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
}

Names split(std::string_view text, char separator) {
  Names parts;
  while (!text.empty()) {
    const auto end = std::min(text.find(separator), text.size());
    if (end > 0) parts.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::string join(const Names& parts, std::string_view separator) {
  std::string text;
  for (const auto& part : parts) {
    if (&part != parts.data()) text += separator;
    text += part;
  }
  return text;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return value;
}

std::string one_line(std::string_view text, std::size_t max_bytes) {
  const bool cut = text.size() > max_bytes;
  std::string line = repair_utf8(cut ? without_partial_end(text.substr(0, max_bytes)) : text);
  std::ranges::replace_if(line, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
  return cut ? line + "..." : line;
}

std::string quote(std::string_view text) { return '"' + one_line(text, 100) + '"'; }

std::string shell_word(std::string_view text) {
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const auto& word : words) append_words(line, shell_word(word));
  return line;
}

std::string suggest(std::string_view wrong, const Names& valid) {
  if (valid.empty()) return "There are none.";
  const std::string lower = lowercase(wrong.substr(0, 100));
  const auto distance = [&](std::string_view name) {
    const bool shortened = lower.size() >= 3 && name.starts_with(lower);
    return std::min(edit_distance(lower, name), shortened ? 2 : SIZE_MAX);
  };
  const auto nearest = *std::ranges::min_element(valid, {}, distance);
  if (distance(nearest) <= std::max<std::size_t>(2, lower.size() / 3)) {
    return "Did you mean " + quote(nearest) + "?";
  }
  return "Use one of: " + one_line(join(valid, ", "), 400) + ".";
}

void append_words(std::string& text, std::string_view more) {
  text.append(text.empty() ? "" : " ").append(more);
}

}  // namespace paddock
