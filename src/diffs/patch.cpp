#include "diffs/patch.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/undo.h"
#include "base/utf8.h"
#include "diffs/libgit2.h"

namespace paddock {
namespace {

int add_hunk(const git_diff_delta* /*delta*/, const git_diff_hunk* hunk, void* patch) {
  // Without the line of context that follows it, which may be cut inside a character.
  const std::string_view header(hunk->header, hunk->header_len);
  static_cast<std::string*>(patch)->append(header.substr(0, header.find("@@", 2))).append("@@\n");
  return 0;
}

int add_line(const git_diff_delta* /*delta*/, const git_diff_hunk* /*hunk*/,
             const git_diff_line* line, void* patch) {
  auto& text = *static_cast<std::string*>(patch);
  // The remark that a last line has no line break comes with no sign.
  if (std::string_view(" +-").find(line->origin) != std::string_view::npos) text += line->origin;
  text.append(line->content, line->content_len);
  return 0;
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

bool is_readable(const std::optional<FileVersion>& version) {
  if (!version || !version->content) return !version;
  const std::string& bytes = version->content->data;
  return bytes.find('\0') == std::string::npos && valid_utf8_prefix(bytes) == bytes.size();
}

std::string_view content_of(const std::optional<FileVersion>& version) {
  return version && version->content ? std::string_view(version->content->data) : "";
}

std::string blob_id(const std::optional<FileVersion>& version) {
  git_oid id{};
  const std::string_view content = content_of(version);
  if (version) ::git_odb_hash(&id, content.data(), content.size(), GIT_OBJECT_BLOB);
  return ::git_oid_tostr_s(&id);
}

Result<std::string> binary_hunks(std::string_view before, std::string_view after) {
  git_diff_options options{.ignore_submodules = GIT_SUBMODULE_IGNORE_UNSPECIFIED};
  ::git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_FORCE_BINARY | GIT_DIFF_SHOW_BINARY;
  ::git_patch* patch = nullptr;
  git_buf text{};
  const Undo release([&] {
    ::git_buf_dispose(&text);
    ::git_patch_free(patch);
  });
  if (::git_patch_from_buffers(&patch, before.data(), before.size(), "f", after.data(),
                               after.size(), "f", &options) != 0 ||
      ::git_patch_to_buf(&text, patch) != 0)
    return libgit2_error();
  const std::string_view all(text.ptr, text.size);
  return std::string(all.substr(std::min(all.find("GIT binary patch"), all.size())));
}

// A diff by lines takes about 60 bytes for each, and cannot be cancelled.
bool suits_line_diff(std::string_view bytes) {
  constexpr std::size_t most_bytes = 2 << 20;
  return bytes.size() <= most_bytes && bytes.find('\0') == std::string_view::npos;
}

std::string mode_lines(const std::optional<FileVersion>& before,
                       const std::optional<FileVersion>& after) {
  if (!before) return after ? fmt::format("new file mode {}\n", after->mode) : "";
  if (!after) return fmt::format("deleted file mode {}\n", before->mode);
  if (before->mode == after->mode) return "";
  return fmt::format("old mode {}\nnew mode {}\n", before->mode, after->mode);
}

enum class PatchKind : std::uint8_t { for_reading, complete };

Result<std::string> patch_of(const Change& change, PatchKind kind) {
  const auto& [path, before, after] = change;
  if (before && after && (before->mode == "120000") != (after->mode == "120000")) {
    const auto deleted = patch_of({path, before, std::nullopt}, kind);
    const auto added = patch_of({path, std::nullopt, after}, kind);
    if (!deleted || !added) return deleted ? added : deleted;
    return *deleted + *added;
  }
  const std::string old_name = git_name("a", path.data);
  const std::string new_name = git_name("b", path.data);
  std::string patch = fmt::format("diff --git {} {}\n", old_name, new_name);
  patch += mode_lines(before, after);

  const std::string from = before ? old_name : "/dev/null";
  const std::string to = after ? new_name : "/dev/null";
  const std::string_view old_bytes = content_of(before);
  const std::string_view new_bytes = content_of(after);
  if (kind == PatchKind::for_reading && (!is_readable(before) || !is_readable(after)))
    return patch + fmt::format("Binary files {} and {} differ\n", from, to);
  if (kind == PatchKind::complete) {
    start_libgit2();
    patch += fmt::format("index {}..{}{}\n", blob_id(before), blob_id(after),
                         before && after && before->mode == after->mode ? " " + after->mode : "");
  }
  if (old_bytes == new_bytes) return patch;
  if (!suits_line_diff(old_bytes) || !suits_line_diff(new_bytes)) {
    const auto hunks = binary_hunks(old_bytes, new_bytes);
    return hunks ? patch + *hunks : hunks;
  }
  // A tab marks the end of a name with spaces.
  const auto end_of = [](const std::string& name) {
    return name.find(' ') == std::string::npos ? "" : "\t";
  };
  const auto hunks = unified_hunks(old_bytes, new_bytes);
  if (!hunks) return hunks;
  return patch + fmt::format("--- {}{}\n+++ {}{}\n{}", from, end_of(from), to, end_of(to), *hunks);
}

}  // namespace

Result<std::string> unified_hunks(std::string_view before, std::string_view after) {
  start_libgit2();
  git_diff_options options{.ignore_submodules = GIT_SUBMODULE_IGNORE_UNSPECIFIED};
  ::git_diff_options_init(&options, GIT_DIFF_OPTIONS_VERSION);
  options.flags = GIT_DIFF_FORCE_TEXT | GIT_DIFF_INDENT_HEURISTIC;
  std::string patch;
  if (::git_diff_buffers(before.data(), before.size(), nullptr, after.data(), after.size(), nullptr,
                         &options, nullptr, nullptr, &add_hunk, &add_line, &patch) != 0)
    return libgit2_error();
  return patch;
}

Result<std::string> git_patch(const Change& change) {
  return patch_of(change, PatchKind::for_reading);
}

Result<std::string> complete_git_patch(const Change& change) {
  return patch_of(change, PatchKind::complete);
}

}  // namespace paddock
