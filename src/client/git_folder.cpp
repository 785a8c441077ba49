#include "client/git_folder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "archive/git_config.h"
#include "base/units.h"

namespace paddock::client {
namespace {

using Path = std::filesystem::path;

// Where the first line of a file leads, from the file's own folder. Empty if there is none.
Path path_in(const Path& file, std::string_view label = {}) {
  const std::string text = read_file(file, 16 * kib).value_or("");
  if (trim(text).empty() || !text.starts_with(label)) return {};
  return file.parent_path() / trim(std::string_view(text).substr(label.size()));
}

bool is_among(std::string_view names, std::string_view path) {
  return std::ranges::count(split(names, ' '), path) > 0;
}

// It speaks of this machine, may hold a credential, or belongs to other checkouts.
bool stays_behind(const TreeItem& item) {
  return (item.path == item.name && !is_portable_git_entry(item.name)) ||
         is_among("objects/info/alternates objects/info/http-alternates", item.path) ||
         (item.name.ends_with(".lock") && !S_ISDIR(item.info.st_mode));
}

// Of the main checkout's folder, a linked worktree has only the shared part.
bool is_another_worktrees(const TreeItem& item) {
  if (item.path.find('/') == std::string::npos && !item.name.starts_with("sharedindex."))
    return !is_among(
        "objects refs packed-refs shallow info hooks logs lfs rr-cache description reftable",
        item.path);
  return is_among("logs/HEAD info/sparse-checkout refs/bisect refs/worktree refs/rewritten",
                  item.path);
}

void add_tree(std::vector<TreeItems>& parts, const Path& folder, std::string prefix,
              std::function<bool(const TreeItem&)> leave_out) {
  auto root = open_file(folder, O_DIRECTORY);
  if (root) {
    parts.push_back(below(std::move(prefix), walk_tree(std::move(*root), std::move(leave_out))));
  } else {
    parts.emplace_back(
        [failure = root.error()] { return Result<std::optional<TreeItem>>(failure); });
  }
}

void add_borrowed_objects(std::vector<TreeItems>& parts, const Path& objects,
                          const std::string& prefix, int depth) {
  constexpr int max_depth = 5;  // As in git.
  const std::string lenders = read_file(objects / "info/alternates").value_or("");
  for (const auto line : split(lenders, '\n')) {
    const Path lender = objects / trim(line);
    if (line.starts_with('#') || depth == max_depth || !exists(lender)) continue;
    add_tree(parts, lender, prefix, [](const TreeItem& item) {
      return item.path == "info" || item.name.starts_with("multi-pack-index");
    });
    add_borrowed_objects(parts, lender, prefix, depth + 1);
  }
}

std::string config_of(const std::string& folder, const Path& own, const Path& common) {
  std::string config;
  for (const Path& file : {common / "config", own / "config.worktree"}) {
    config += portable_git_config(read_file(file, 16 * mib).value_or(""),
                                  {"core.bare", "core.worktree", "extensions.worktreeconfig"});
    config += '\n';
  }
  // Most people have these in their home folder, and without them git makes no commit.
  for (const char* key : {"name", "email"}) {
    const std::string value =
        output_of(git_command(folder, {"config", "--get", fmt::format("user.{}", key)}), kib)
            .value_or("");
    if (trim(value).empty()) continue;
    std::string escaped;
    for (const char c : one_line(trim(value), kib))
      escaped.append(c == '"' || c == '\\' ? "\\" : "").push_back(c);
    config += fmt::format("[user]\n{} = \"{}\"\n", key, escaped);
  }
  return config;
}

}  // namespace

Command git_command(const std::string& folder, const Strings& arguments) {
  Command git{
      .argv = {"git", "-C", folder, "-c", "core.fsmonitor=false", "-c", "core.hooksPath=/dev/null"},
      .environment = current_environment()};
  git.argv.insert(git.argv.end(), arguments.begin(), arguments.end());
  // In a git hook, these would point it at another repository.
  std::erase_if(git.environment, [](const std::string& entry) {
    return entry.starts_with("GIT_") && !entry.starts_with("GIT_CONFIG");
  });
  return git;
}

std::vector<TreeItems> git_folder_items(const std::string& folder) {
  std::error_code ignored;
  const Path entry = Path(folder) / ".git";
  const Path own = is_directory(entry, ignored) ? entry : path_in(entry, "gitdir:");
  if (own.empty() || !paddock::exists(own / "HEAD")) return {};
  const Path shared = path_in(own / "commondir");
  const Path common = shared.empty() ? own : shared;
  if (!paddock::exists(common / "objects")) return {};

  std::vector<TreeItems> parts;
  // Two stacks of reftables cannot be joined, so they keep the layout of a linked worktree.
  const bool keeps_layout = !shared.empty() && paddock::exists(common / "reftable");
  const std::string prefix = keeps_layout ? ".git/common/" : ".git/";
  if (keeps_layout) parts.push_back(only(TreeItem::with_content(".git/commondir", "common\n")));
  if (keeps_layout)
    parts.push_back(only(TreeItem::with_content(prefix + "HEAD", "ref: refs/heads/.invalid\n")));
  add_borrowed_objects(parts, common / "objects", prefix + "objects/", 0);
  if (!shared.empty())
    add_tree(parts, common, prefix,
             [](const TreeItem& item) { return stays_behind(item) || is_another_worktrees(item); });
  add_tree(parts, own, ".git/", &stays_behind);
  parts.push_back(only(TreeItem::with_content(prefix + "config", config_of(folder, own, common))));
  return parts;
}

}  // namespace paddock::client
