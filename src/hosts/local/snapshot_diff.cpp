#include "hosts/local/snapshot_diff.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "hosts/local/machine_files.h"
#include "trees/compare.h"

namespace paddock {
namespace {

constexpr std::size_t max_exported_changes = 200'000;

Result<Fd> open_workspace(const std::string& snapshot, const std::string& fallback) {
  if (!snapshot.empty())
    return open_file(MachineFiles(snapshot).disk() + "/workspace", O_DIRECTORY);
  const auto record = MachineFiles(fallback).load();
  if (!record) return record.error();
  return open_image_workspace(record->image);
}

// The snapshot's changes over its image, mounted nowhere: the mount ends with the descriptor.
Result<Fd> open_root(const std::string& snapshot, const std::string& fallback) {
  const auto record = MachineFiles(snapshot.empty() ? fallback : snapshot).load();
  if (!record) return record.error();
  // An overlay takes two layers at the least.
  const std::string top =
      snapshot.empty() ? image_root(empty_image) : MachineFiles(snapshot).disk() + "/upper";
  const std::string layers = top + ":" + image_layers(record->image);
  const Fd context(::fsopen("overlay", FSOPEN_CLOEXEC));
  const bool made =
      ::fsconfig(context.get(), FSCONFIG_SET_STRING, "lowerdir", layers.c_str(), 0) == 0 &&
      ::fsconfig(context.get(), FSCONFIG_SET_STRING, "redirect_dir", "follow", 0) == 0 &&
      ::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) == 0;
  Fd root(made ? ::fsmount(context.get(), FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV)
               : -1);
  if (!root) return os_error("mount", "a snapshot");
  return root;
}

// The two trees that a path lies in: the workspaces, or the roots.
struct Sides {
  Folder before;
  Folder after;
  Comparison how;
};

bool is_in_workspace(const Names& path) {
  return !path.empty() && (path[0] == "workspace" || path[0] == "work");
}

Result<Sides> open_sides(const DiffSpec& spec, bool workspace) {
  const Names path = split(spec.path, '/');
  if (std::ranges::count(path, "..") > 0 || std::ranges::count(path, ".") > 0) {
    return Error{Code::invalid_argument, "the path is not a plain absolute one", {}};
  }
  const auto open = workspace ? &open_workspace : &open_root;
  auto before = open(spec.before, spec.after);
  auto after = open(spec.after, "");
  if (!before || !after) return (before ? after : before).error();
  Comparison how{.focus = path, .with_content = spec.with_content};
  if (is_in_workspace(path)) {
    how.focus.erase(how.focus.begin());
  } else if (workspace) {
    how.prefix = "/workspace/";
  } else {
    how.prefix = "/";
    how.hidden = {".paddock", "dev", "workspace", "work"};
  }
  return Sides{std::make_shared<Fd>(std::move(*before)), std::make_shared<Fd>(std::move(*after)),
               std::move(how)};
}

Result<> compare(const Result<Sides>& sides, Changes& found) {
  if (!sides) return sides.error();
  return compare_trees(*sides->before, *sides->after, sides->how, found);
}

Result<TreeItem> item_at(const Fd& root, const std::filesystem::path& path, std::string shown) {
  const auto parent = path.has_parent_path() ? path.parent_path() : ".";
  TreeItem item{std::make_shared<Fd>(open_beneath(root, parent, O_DIRECTORY)), path.filename(),
                std::move(shown)};
  if (::fstatat(item.folder->get(), item.name.c_str(), &item.info, AT_SYMLINK_NOFOLLOW) != 0) {
    return os_error("read", quote(item.path));
  }
  return item;
}

}  // namespace

Result<Changes> diff_snapshots(const DiffSpec& spec) {
  const Names path = split(spec.path, '/');
  Changes found;
  Result<> done;
  if (is_in_workspace(path) || path.empty()) done = compare(open_sides(spec, true), found);
  if (done && !is_in_workspace(path)) done = compare(open_sides(spec, false), found);
  if (!done) return done.error();
  return found;
}

Result<TreeItems> changed_files(const DiffSpec& spec) {
  auto sides = open_sides(spec, is_in_workspace(split(spec.path, '/')));
  if (!sides) return sides.error();
  // Or all its files would count as deleted.
  if (!open_beneath(*sides->after, "./" + join(sides->how.focus, "/"), O_DIRECTORY)) {
    return Error{Code::not_found, quote(spec.path) + " is not a folder in the sandbox",
                 "If it was moved, move it back."};
  }
  sides->how.prefix.clear();
  sides->how.max_changes = max_exported_changes;
  Changes found;
  if (auto compared = compare(sides, found); !compared) return compared.error();
  if (found.truncated) {
    return Error{Code::too_large, "over 200,000 files have changed",
                 "Name what is generated in a .gitignore, or give a narrower path."};
  }
  const std::size_t top = sides->how.focus.empty() ? 0 : join(sides->how.focus, "/").size() + 1;
  return [top, before = sides->before, after = sides->after, changes = std::move(found.changes),
          step = std::size_t{0}]() mutable -> Result<std::optional<TreeItem>> {
    while (step < 2 * changes.size()) {
      const Change& change = changes[step / 2];
      const bool is_old = step++ % 2 == 0;
      const std::string& path = change.path.data;
      if (path.size() < top || !(is_old ? change.before : change.after)) continue;
      auto item = item_at(is_old ? *before : *after, path,
                          (is_old ? "before/" : "after/") + path.substr(top));
      if (!item) return item.error();
      return std::move(*item);
    }
    return std::nullopt;
  };
}

}  // namespace paddock
