#include "hosts/local/snapshot_diff.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>

#include <algorithm>
#include <filesystem>

#include "archive/compare.h"
#include "archive/sides.h"
#include "base/files.h"
#include "hosts/local/instance_files.h"

namespace paddock {
namespace {

Result<Fd> open_workspace(const SnapshotId& snapshot, const std::string& fallback) {
  if (!snapshot.empty())
    return open_file(InstanceFiles(snapshot).disk() + "/workspace", O_DIRECTORY);
  const auto record = InstanceFiles(fallback).load();
  if (!record) return record.error();
  return open_image_workspace(record->image);
}

// The snapshot's changes over its image, mounted nowhere: the mount ends with the descriptor.
Result<Fd> open_root(const SnapshotId& snapshot, const std::string& fallback) {
  const auto record = InstanceFiles(snapshot.empty() ? fallback : snapshot).load();
  if (!record) return record.error();
  // An overlay takes two layers at the least.
  const std::string top =
      snapshot.empty() ? image_root(empty_image) : InstanceFiles(snapshot).disk() + "/upper";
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

enum class DiskPart : std::uint8_t { root, workspace };

Result<Sides> open_sides(const DiffSpec& spec, DiskPart part) {
  const bool workspace = part == DiskPart::workspace;
  const auto open = workspace ? &open_workspace : &open_root;
  auto before = open(spec.before, spec.after);
  auto after = open(spec.after, "");
  if (!before || !after) return (before ? after : before).error();
  return sides_of(std::move(*before), std::move(*after), workspace, spec.path, spec.with_content);
}

Result<> compare(const Result<Sides>& sides, Changes& found) {
  if (!sides) return sides.error();
  return compare_trees(*sides->before, *sides->after, sides->how, found);
}

}  // namespace

Result<Changes> diff_snapshots(const DiffSpec& spec) {
  const Names path = split(spec.path, '/');
  Changes found;
  Result<> done;
  if (is_in_workspace(path) || path.empty())
    done = compare(open_sides(spec, DiskPart::workspace), found);
  if (done && !is_in_workspace(path)) done = compare(open_sides(spec, DiskPart::root), found);
  if (!done) return done.error();
  return found;
}

Result<TreeItems> changed_files(const DiffSpec& spec) {
  const DiskPart part =
      is_in_workspace(split(spec.path, '/')) ? DiskPart::workspace : DiskPart::root;
  auto sides = open_sides(spec, part);
  if (!sides) return sides.error();
  return changed_files(std::move(*sides), spec.path);
}

}  // namespace paddock
