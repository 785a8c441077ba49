#include "frontends/mcp/toolsets/prose.h"

#include <fmt/core.h>

#include "base/utf8.h"

namespace paddock::mcp {

std::string text(const json::value& object, std::string_view key) {
  const json::value& value = member(object, key);
  if (value.is_double()) return fmt::format("{}", value.get_double());
  return value.is_string() || value.is_null() ? repair_utf8(string_of(value)) : to_text(value);
}

std::string line(std::string_view before, const std::string& value) {
  return value.empty() ? "" : fmt::format("{}{}\n", before, value);
}

std::string head_of(std::string_view all, std::size_t count) {
  std::size_t characters = 0;
  std::size_t cut = all.size();
  for (std::size_t at = 0; at < all.size(); ++at) {
    if ((static_cast<unsigned char>(all[at]) & 0xc0U) != 0x80 && characters++ == count) cut = at;
  }
  if (cut == all.size()) return std::string(all);
  return fmt::format("{}\n...[truncated {} chars; original={}]", all.substr(0, cut),
                     characters - count, characters);
}

std::string fenced(std::string_view all, std::size_t count) {
  const std::string shown = all.empty() ? "(no output)" : head_of(all, count);
  std::string fence = "```";
  while (shown.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}\n{1}{2}{0}\n", fence, shown, shown.ends_with('\n') ? "" : "\n");
}

std::string labelled(const json::value& object, std::string_view words) {
  std::string lines;
  for (const auto word : split(words, ' ')) {
    const Names names = split(word, '=');
    lines += fmt::format("{}: {}\n", names.front(), head_of(text(object, names.back())));
  }
  return lines;
}

std::string shipyard_error(const Error& error) {
  const bool invalid = error.code == Code::invalid_argument || error.code == Code::too_large;
  return (invalid ? "**Validation Error:** "
                  : fmt::format("**API Error:** [{}] ", code_name(error.code))) +
         error.text();
}

}  // namespace paddock::mcp
