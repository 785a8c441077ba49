#include "trees/patch.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/utf8.h"
#include "trees/edits.h"

namespace paddock {
namespace {

constexpr std::size_t context_lines = 3;
std::string span_of(std::size_t before, std::size_t count) {
  return count == 1 ? std::to_string(before + 1)
                    : fmt::format("{},{}", count == 0 ? before : before + 1, count);
}

// As git quotes a name, so that any bytes survive.
std::string git_name(std::string_view side, std::string_view path) {
  const std::string name = fmt::format("{}/{}", side, path.substr(path.starts_with('/') ? 1 : 0));
  const bool is_text = valid_utf8_prefix(name) == name.size();
  std::string quoted;
  for (const char c : name) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain =
        byte >= 0x20 && c != '"' && c != '\\' && (byte < 0x7f || (byte > 0x7f && is_text));
    quoted += plain ? std::string(1, c) : fmt::format("\\{:03o}", byte);
  }
  return quoted == name ? name : '"' + quoted + '"';
}

std::optional<std::string_view> text_of(const std::optional<FileVersion>& version) {
  if (!version) return "";
  if (!version->content) return std::nullopt;
  const std::string& bytes = version->content->data;
  if (bytes.find('\0') != std::string::npos || valid_utf8_prefix(bytes) < bytes.size())
    return std::nullopt;
  return bytes;
}

}  // namespace

std::string unified_hunks(std::string_view before, std::string_view after) {
  const auto edits = edit_script(lines_of(before), lines_of(after));
  std::vector<bool> shown(edits.size());
  for (std::size_t at = 0; at < edits.size(); ++at) {
    if (edits[at].sign == ' ') continue;
    const auto last = std::min(at + context_lines, edits.size() - 1);
    for (auto near = at - std::min(at, context_lines); near <= last; ++near) shown[near] = true;
  }

  std::string patch;
  std::size_t old_line = 0;
  std::size_t new_line = 0;
  for (std::size_t at = 0; at < edits.size();) {
    const bool in_hunk = shown[at];
    const std::size_t old_start = old_line;
    const std::size_t new_start = new_line;
    std::string body;
    for (; at < edits.size() && shown[at] == in_hunk; ++at) {
      const Edit& edit = edits[at];
      old_line += edit.sign == '+' ? 0 : 1;
      new_line += edit.sign == '-' ? 0 : 1;
      body.append(1, edit.sign).append(edit.line);
      if (!edit.line.ends_with('\n')) body += "\n\\ No newline at end of file\n";
    }
    if (!in_hunk) continue;
    patch += fmt::format("@@ -{} +{} @@\n{}", span_of(old_start, old_line - old_start),
                         span_of(new_start, new_line - new_start), body);
  }
  return patch;
}

std::string git_patch(const Change& change) {
  const auto& [path, before, after] = change;
  if (before && after && (before->mode == "120000") != (after->mode == "120000")) {
    return git_patch({path, before, std::nullopt}) + git_patch({path, std::nullopt, after});
  }
  const std::string old_name = git_name("a", path.data);
  const std::string new_name = git_name("b", path.data);
  std::string patch = fmt::format("diff --git {} {}\n", old_name, new_name);
  if (after && !before) patch += fmt::format("new file mode {}\n", after->mode);
  if (before && !after) patch += fmt::format("deleted file mode {}\n", before->mode);
  if (before && after && before->mode != after->mode) {
    patch += fmt::format("old mode {}\nnew mode {}\n", before->mode, after->mode);
  }

  const std::string from = before ? old_name : "/dev/null";
  const std::string to = after ? new_name : "/dev/null";
  const auto old_text = text_of(before);
  const auto new_text = text_of(after);
  if (!old_text || !new_text)
    return patch + fmt::format("Binary files {} and {} differ\n", from, to);
  if (*old_text == *new_text) return patch;
  // A tab marks the end of a name with spaces.
  const auto tab = [](const std::string& name) {
    return name.find(' ') == std::string::npos ? "" : "\t";
  };
  return patch + fmt::format("--- {}{}\n+++ {}{}\n{}", from, tab(from), to, tab(to),
                             unified_hunks(*old_text, *new_text));
}

}  // namespace paddock
