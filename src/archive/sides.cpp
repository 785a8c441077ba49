#include "archive/sides.h"

#include <fcntl.h>

#include <filesystem>

#include "base/files.h"

namespace paddock {
namespace {

constexpr std::size_t max_exported_changes = 200'000;

Result<TreeItem> item_at(const Fd& root, const std::filesystem::path& path, std::string shown) {
  const auto parent = path.has_parent_path() ? path.parent_path() : ".";
  TreeItem item{std::make_shared<Fd>(open_beneath(root, parent, O_DIRECTORY)), path.filename(),
                std::move(shown)};
  if (::fstatat(item.folder->get(), item.name.c_str(), &item.info, AT_SYMLINK_NOFOLLOW) != 0)
    return os_error("read", quote(item.path));
  return item;
}

}  // namespace

bool is_in_workspace(const Names& path) {
  return !path.empty() && (path[0] == "workspace" || path[0] == "work");
}

Result<Sides> sides_of(Fd before, Fd after, bool workspace, std::string_view path,
                       bool with_content) {
  Comparison how{.focus = split(path, '/'), .with_content = with_content};
  if (std::ranges::count(how.focus, "..") > 0 || std::ranges::count(how.focus, ".") > 0)
    return Error{Code::invalid_argument, "the path is not a plain absolute one", {}};
  if (is_in_workspace(how.focus)) {
    how.focus.erase(how.focus.begin());
  } else if (workspace) {
    how.prefix = "/workspace/";
  } else {
    how.prefix = "/";
    how.hidden = {".paddock", "dev", "workspace", "work"};
  }
  return Sides{std::make_shared<Fd>(std::move(before)), std::make_shared<Fd>(std::move(after)),
               std::move(how)};
}

Result<TreeItems> changed_files(Sides sides, std::string_view path) {
  // Or all its files would count as deleted.
  if (!open_beneath(*sides.after, "./" + join(sides.how.focus, "/"), O_DIRECTORY)) {
    return Error{Code::not_found, quote(path) + " is not a folder in the sandbox",
                 "If it was moved, move it back."};
  }
  sides.how.prefix.clear();
  sides.how.max_changes = max_exported_changes;
  Changes found;
  RETURN_IF_ERROR(compare_trees(*sides.before, *sides.after, sides.how, found));
  if (found.truncated)
    return Error{Code::too_large, "over 200,000 files have changed",
                 "Name what is generated in a .gitignore, or give a narrower path."};

  const std::size_t top = sides.how.focus.empty() ? 0 : join(sides.how.focus, "/").size() + 1;
  return [top, before = sides.before, after = sides.after, changes = std::move(found.changes),
          step = std::size_t{0}]() mutable -> Result<std::optional<TreeItem>> {
    while (step < 2 * changes.size()) {
      const Change& change = changes[step / 2];
      const bool is_old = step++ % 2 == 0;
      const std::string& name = change.path.data;
      if (name.size() < top || !(is_old ? change.before : change.after)) continue;
      auto item = item_at(is_old ? *before : *after, name,
                          (is_old ? "before/" : "after/") + name.substr(top));
      if (!item) return item.error();
      return std::move(*item);
    }
    return std::nullopt;
  };
}

}  // namespace paddock
