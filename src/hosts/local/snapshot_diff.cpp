#include "hosts/local/snapshot_diff.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mount.h>

#include <algorithm>

#include "base/files.h"
#include "hosts/local/machine_files.h"
#include "trees/compare.h"

namespace paddock {
namespace {

Result<Fd> open_workspace(const std::string& snapshot) {
  if (snapshot.empty()) return Fd();
  return open_file(MachineFiles(snapshot).disk() + "/workspace", O_DIRECTORY);
}

// The snapshot's changes over its image, mounted nowhere: the mount ends with the descriptor.
Result<Fd> open_root(const std::string& snapshot, const std::string& fallback) {
  const auto record = MachineFiles(snapshot.empty() ? fallback : snapshot).load();
  if (!record) return record.error();
  const std::string image = fmt::format("{}/{}/root", images_path, record->image);
  if (snapshot.empty()) return open_file(image, O_DIRECTORY);

  const auto layers = fmt::format("{}/upper:{}", MachineFiles(snapshot).disk(), image);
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

Result<> compare(const Result<Fd>& before, const Result<Fd>& after, const Comparison& how,
                 Changes& found) {
  if (!before || !after) return (before ? after : before).error();
  return compare_trees(*before, *after, how, found);
}

}  // namespace

Result<Changes> diff_snapshots(const DiffSpec& spec) {
  Names path = split(spec.path, '/');
  if (std::ranges::count(path, "..") > 0 || std::ranges::count(path, ".") > 0) {
    return Error{Code::invalid_argument, "the path is not a plain absolute one", {}};
  }
  const bool in_workspace = !path.empty() && (path[0] == "workspace" || path[0] == "work");

  Changes found;
  Result<> done;
  if (in_workspace || path.empty()) {
    const Comparison how{.focus = Names(path.begin() + (in_workspace ? 1 : 0), path.end()),
                         .prefix = in_workspace ? "" : "/workspace/",
                         .with_content = spec.with_content};
    done = compare(open_workspace(spec.before), open_workspace(spec.after), how, found);
  }
  if (done && !in_workspace) {
    const Comparison how{path, "/", spec.with_content, {".paddock", "dev"}};
    done = compare(open_root(spec.before, spec.after), open_root(spec.after, ""), how, found);
  }
  if (!done) return done.error();
  return found;
}

}  // namespace paddock
