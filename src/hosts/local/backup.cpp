#include "hosts/local/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/files.h"
#include "base/ids.h"
#include "base/undo.h"
#include "base/units.h"
#include "hosts/local/host_folder.h"
#include "hosts/local/machine_files.h"
#include "hosts/local/private_mounts.h"
#include "trees/walk.h"

namespace paddock {
namespace {

struct HeldPool {
  Fd lock;
  OpenPool open;
};

Result<HeldPool> hold_pool(const std::string& folder) {
  auto lock = lock_host_folder(folder);
  if (!lock) return lock.error();
  if (auto entered = enter_private_mounts(); !entered) return entered.error();
  auto pool = open_pool(folder, {});
  if (!pool) return pool.error();
  return HeldPool{std::move(*lock), std::move(*pool)};
}

Strings needed_entries(const std::string& images) {
  std::set<std::string> ids;
  for (const auto& machine : list_folder(machines_path)) {
    std::string id = MachineFiles(machine).load().value_or(MachineRecord{}).image;
    while (is_id(id, "img") && ids.insert(id).second)
      id = read_file(fmt::format("{}/{}/below", images, id)).value_or("");
  }
  Strings entries(ids.begin(), ids.end());
  // And the files that give them their names.
  for (const auto& name : list_folder(images)) {
    if (ids.contains(read_file(fmt::format("{}/{}", images, name)).value_or("")))
      entries.push_back(name);
  }
  return entries;
}

// A process of its own, which thaws the pool when the other end closes, however we end.
[[noreturn]] void keep_frozen(const Fd& pool, const Fd& socket) {
  ::setsid();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::ignore = std::signal(signal, SIG_IGN);
  if (::ioctl(pool.get(), FIFREEZE, 0) == 0) {
    std::ignore = write_all(socket.get(), "!");
    std::ignore = read_up_to(socket.get(), 1, "");
    ::ioctl(pool.get(), FITHAW, 0);
  }
  ::_exit(0);
}

Result<> while_frozen(const std::function<Result<>()>& work) {
  const auto pool = open_file(pool_path, O_DIRECTORY);
  auto ends = make_socket_pair();
  if (!pool || !ends) return pool ? ends.error() : pool.error();
  const pid_t child = ::fork();
  if (child < 0) return os_error("start", "a process");
  (child == 0 ? ends->first : ends->second) = Fd();
  if (child == 0) keep_frozen(*pool, ends->second);
  const Undo thaw([&] {
    ends->first = Fd();
    ::waitpid(child, nullptr, 0);
  });
  if (read_up_to(ends->first.get(), 1, "").value_or("") == "!") return work();
  return Error{Code::conflict, "the pool cannot be frozen", "Wait for any other backup to end."};
}

// overlayfs notes which of the image's files each of its own stands above, by a handle that means
// nothing in a copy of the image. It notes them afresh.
Result<> forget_origins(const std::string& disk) {
  constexpr auto origin = "trusted.overlay.origin";
  auto upper = open_file(disk + "/upper", O_DIRECTORY);
  if (!upper) return upper.error().code == Code::not_found ? Result<>() : upper.error();
  ::fremovexattr(upper->get(), origin);
  const auto next = walk_tree(std::move(*upper), [](const TreeItem& item) {
    return std::ranges::count(item.path, '/') > 200;
  });
  while (true) {
    const auto found = next();
    if (!found) return found.error();
    const std::optional<TreeItem>& item = *found;
    if (!item) return remove_tree(disk + "/work/index");
    ::lremovexattr(path_of(*item->folder, item->name).c_str(), origin);
  }
}

// tar passes over the blocks that were never written only in a file that has a real hole.
Result<> end_in_a_hole(const std::string& image) {
  struct stat info{};
  if (::stat(image.c_str(), &info) != 0) return os_error("examine", image);
  const off_t size = std::max(info.st_size, (512 * info.st_blocks) + mib);
  return ::truncate(image.c_str(), size) == 0 ? Result<>() : os_error("extend", image);
}

// The pool relies on having the blocks that an archive leaves out.
Result<> allocate(const std::string& image) {
  const auto file = open_file(image, O_RDWR);
  if (!file) return file.error().code == Code::not_found ? Result<>() : file.error();
  if (::fallocate(file->get(), 0, 0, ::lseek(file->get(), 0, SEEK_END)) == 0) return {};
  return os_error("allocate", image, "Make room on that disk.");
}

}  // namespace

Result<> while_disks_rest(const std::string& folder, const std::string& images,
                          const std::function<Result<>(const Strings&)>& copy) {
  const auto held = hold_pool(folder);
  if (!held) return held.error();
  const auto work = std::bind_front(copy, needed_entries(images));
  if (held->open.layout.storage != "btrfs") return work();
  const auto sparse = end_in_a_hole(folder + "/pool.img");
  return sparse ? while_frozen(work) : sparse;
}

Result<> adopt_host_folder(const std::string& folder) {
  if (auto allocated = allocate(folder + "/pool.img"); !allocated) return allocated;
  auto held = hold_pool(folder);
  if (!held) return held.error();
  for (const auto& machine : list_folder(machines_path)) {
    if (auto done = forget_origins(MachineFiles(machine).disk()); !done) return done;
  }
  held->open.layout.instance = random_text(8);
  return replace_file(folder + "/layout.json", to_text(encode(held->open.layout)), 0600);
}

}  // namespace paddock
