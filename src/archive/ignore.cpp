#include "archive/ignore.h"

#include <fnmatch.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"

namespace paddock {
namespace {

// A sandbox writes these files, so the work of matching is bounded.
constexpr std::size_t max_rules = 5000;
constexpr std::size_t max_rule_bytes = 512;

// Like matching a string against a pattern with stars: on a mismatch, the last "**" takes one more.
bool matches(const std::vector<std::string>& pattern, const Names& path) {
  std::size_t at = 0;
  std::size_t retry_at = 0;
  std::size_t retry_name = 0;
  for (std::size_t name = 0; name < path.size();) {
    if (at < pattern.size() && pattern[at] == "**") {
      retry_at = ++at;
      retry_name = name;
    } else if (at < pattern.size() &&
               ::fnmatch(pattern[at].c_str(), std::string(path[name]).c_str(), 0) == 0) {
      ++at;
      ++name;
    } else if (retry_at > 0) {
      at = retry_at;
      name = ++retry_name;
    } else {
      return false;
    }
  }
  return at == pattern.size();
}

}  // namespace

void IgnoreRules::add(std::string_view folder, std::string_view text) {
  text = without_byte_order_mark(text);
  for (auto line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    while (line.ends_with(' ') && !line.ends_with("\\ ")) line.remove_suffix(1);
    if (line.starts_with('#') || line.size() > max_rule_bytes || size() == max_rules) continue;

    Rule rule{.folder_length = folder.size(),
              .negated = line.starts_with('!'),
              .folders_only = line.ends_with('/')};
    if (rule.negated) line.remove_prefix(1);
    if (rule.folders_only) line.remove_suffix(1);
    if (split(line, '/').empty()) continue;
    if (line.find('/') == std::string_view::npos) rule.parts.emplace_back("**");
    for (const auto part : split(line, '/')) rule.parts.emplace_back(part);
    if (rule.parts.back() == "**") rule.parts.emplace_back("*");  // What is inside, not the folder.
    rules_.push_back(std::move(rule));
  }
}

bool IgnoreRules::ignores(std::string_view path, bool is_folder) const {
  const std::string name(path.substr(path.rfind('/') + 1));
  for (const Rule& rule : std::views::reverse(rules_)) {
    // Most rules fail on the last name alone.
    if ((is_folder || !rule.folders_only) &&
        ::fnmatch(rule.parts.back().c_str(), name.c_str(), 0) == 0 &&
        matches(rule.parts, split(path.substr(rule.folder_length), '/'))) {
      return !rule.negated;
    }
  }
  return false;
}

}  // namespace paddock
