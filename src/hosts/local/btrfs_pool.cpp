#include <fcntl.h>
#include <fmt/core.h>
#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <linux/fs.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"
#include "base/undo.h"
#include "base/units.h"
#include "hosts/local/loop_device.h"
#include "hosts/local/pool.h"

namespace paddock {
namespace {

// Every block of the file is allocated before btrfs may use it, so a full disk underneath stops
// the growth and cannot corrupt the pool.
constexpr std::int64_t smallest_bytes = 256 * mib;
constexpr std::int64_t headroom_bytes = 3 * gib;
constexpr std::int64_t step_bytes = 4 * gib;
constexpr std::int64_t left_for_others_bytes = gib;

// Simple quotas (Linux 6.7) cost nothing per snapshot. The older kind slows down with many.
constexpr std::uint64_t enable_simple_quotas = 4;

// How much a file of `size` may grow.
std::int64_t next_step(const Fd& file, std::int64_t size, std::int64_t max_bytes) {
  struct statvfs disk{};
  if (::fstatvfs(file.get(), &disk) != 0) return 0;
  const auto available = static_cast<std::int64_t>(disk.f_bavail * disk.f_frsize);
  return std::min({step_bytes, available - left_for_others_bytes, max_bytes - size}) / mib * mib;
}

Result<> format(const std::string& image, std::int64_t max_bytes) {
  const std::string draft = image + ".new";
  const auto file = open_file(draft, O_RDWR | O_CREAT | O_TRUNC);
  if (!file) return file.error();
  const Undo remove([&] { ::unlink(draft.c_str()); });

  const auto size = std::max(smallest_bytes, next_step(*file, 0, max_bytes));
  if (::fallocate(file->get(), 0, 0, size) != 0) return os_error("allocate", draft);
  const Command mkfs{.argv = {"mkfs.btrfs", "--quiet", "--nodiscard", "--metadata=single", draft}};
  if (auto made = run_command(mkfs, 2min); !made) return made;
  if (::rename(draft.c_str(), image.c_str()) != 0) return os_error("make", image);
  return {};
}

// btrfs sizes its reserve by the sum of some trees, but counts the tree of subvolumes from zero at
// each mount. Deleting a hundred older disks takes the sum below zero, the reserve jumps to
// 512 MiB, and a pool without that much room refuses every write. This file shares one block
// 16,384 times, which adds as much to the sum as 1,500 disks take from it.
Result<> write_ballast(const std::string& path) {
  const std::uint64_t block = ::sysconf(_SC_PAGE_SIZE);
  const auto file = open_file(path, O_RDWR | O_CREAT | O_TRUNC);
  if (!file) return file.error();
  if (auto written = write_all(file->get(), std::string(block, 'x'), path); !written)
    return written;
  for (auto size = block; size < 16'384 * block; size *= 2) {
    file_clone_range twice{
        .src_fd = file->get(), .src_offset = 0, .src_length = size, .dest_offset = size};
    if (::ioctl(file->get(), FICLONERANGE, &twice) != 0) return os_error("write", path);
  }
  return {};
}

Error disk_error(std::string_view action) {
  return os_error(action, "the sandbox's disk",
                  errno == ENOSPC ? "The pool is full: delete sandboxes or checkpoints." : "");
}

// Calls an ioctl that names a subvolume within its parent folder.
Result<> on_subvolume(unsigned long request, const std::filesystem::path& disk,
                      std::string_view action, int source = 0) {
  const auto parent = open_file(disk.parent_path(), O_DIRECTORY);
  if (!parent) return parent.error();
  btrfs_ioctl_vol_args args{.fd = source};
  disk.filename().string().copy(args.name, BTRFS_PATH_NAME_MAX);
  if (::ioctl(parent->get(), request, &args) != 0) return disk_error(action);
  return {};
}

std::uint64_t subvolume_id(const std::string& disk) {
  btrfs_ioctl_ino_lookup_args args{.treeid = 0, .objectid = BTRFS_FIRST_FREE_OBJECTID};
  const Fd folder(::open(disk.c_str(), O_DIRECTORY | O_CLOEXEC));
  return folder && ::ioctl(folder.get(), BTRFS_IOC_INO_LOOKUP, &args) == 0 ? args.treeid : 0;
}

class BtrfsPool final : public Pool {
 public:
  BtrfsPool(Fd file, LoopDevice device, Fd root, std::int64_t max_bytes)
      : file_(std::move(file)),
        device_(std::move(device)),
        root_(std::move(root)),
        max_bytes_(max_bytes) {}

  // Quotas come last, so their folder says that all of this has been done.
  Result<> prepare() {
    btrfs_ioctl_fs_info_args info{};
    if (::ioctl(root_.get(), BTRFS_IOC_FS_INFO, &info) != 0) return os_error("examine", "the pool");
    quota_folder_ = "/sys/fs/btrfs/";
    for (int i = 0; i < BTRFS_FSID_SIZE; ++i) {
      const bool dash = i == 4 || i == 6 || i == 8 || i == 10;
      quota_folder_ += fmt::format("{}{:02x}", dash ? "-" : "", info.fsid[i]);
    }
    quota_folder_ += "/qgroups";
    if (exists(quota_folder_)) return {};

    // mkfs leaves metadata 8 MiB. Once data has claimed the rest, that is too little to start a
    // sandbox, even after files are deleted. Moving it gives it a block group of the full size.
    btrfs_ioctl_balance_args move{.flags = BTRFS_BALANCE_METADATA};
    if (::ioctl(root_.get(), BTRFS_IOC_BALANCE_V2, &move) != 0 && errno != EINPROGRESS)
      return os_error("prepare", "the pool");

    if (::lseek(file_.get(), 0, SEEK_END) < step_bytes) {
      if (auto written = write_ballast(path_of(root_, "ballast")); !written) return written;
    }

    for (const std::uint64_t kind : {enable_simple_quotas, std::uint64_t{BTRFS_QUOTA_CTL_ENABLE}}) {
      btrfs_ioctl_quota_ctl_args args{.cmd = kind, .status = 0};
      if (::ioctl(root_.get(), BTRFS_IOC_QUOTA_CTL, &args) == 0) return {};
    }
    return os_error("enable quotas in", "the pool");
  }

  Result<> create(const std::string& disk) override {
    return on_subvolume(BTRFS_IOC_SUBVOL_CREATE, disk, "make");
  }

  Result<> copy(const std::string& from, const std::string& to) override {
    const auto source = open_file(from, O_DIRECTORY);
    if (!source) return source.error();
    return on_subvolume(BTRFS_IOC_SNAP_CREATE, to, "copy", source->get());
  }

  // This writes out every disk, so it is worth it only when this one has much waiting.
  void flush(const std::string& disk) override {
    if (quota_counter(disk, {"rsv_data"}) > 16 * mib) ::syncfs(root_.get());
  }

  Result<> destroy(const std::string& disk) override {
    return exists(disk) ? on_subvolume(BTRFS_IOC_SNAP_DESTROY, disk, "delete") : Result<>();
  }

  Result<> limit(const std::string& disk, std::int64_t bytes) override {
    btrfs_ioctl_qgroup_limit_args args{};
    args.qgroupid = subvolume_id(disk);
    if (args.qgroupid == 0) return disk_error("find");
    args.lim.flags = BTRFS_QGROUP_LIMIT_MAX_RFER;
    args.lim.max_rfer = bytes == 0 ? UINT64_MAX : bytes;
    // Not through the disk itself: some kernels charge the change to it, and it may be full.
    if (::ioctl(root_.get(), BTRFS_IOC_QGROUP_LIMIT, &args) != 0) return disk_error("limit");
    return {};
  }

  std::int64_t usage(const std::string& disk) override {
    return quota_counter(disk,
                         {"referenced", "rsv_data", "rsv_meta_pertrans", "rsv_meta_prealloc"});
  }

  Result<> make_room() override {
    // Unlike statfs, this counts data that is written but not yet flushed.
    btrfs_ioctl_dev_info_args device{.devid = 1};
    if (::ioctl(root_.get(), BTRFS_IOC_DEV_INFO, &device) != 0)
      return os_error("examine", "the pool");
    const auto size = static_cast<std::int64_t>(device.total_bytes);
    if (size - static_cast<std::int64_t>(device.bytes_used) >= headroom_bytes) return {};
    const auto step = next_step(file_, size, max_bytes_);
    if (step < smallest_bytes) return {};

    btrfs_ioctl_vol_args args{.fd = 0, .name = "max"};
    if (::fallocate(file_.get(), 0, size, step) != 0 || ::fsync(file_.get()) != 0 ||
        ::ioctl(device_.fd.get(), LOOP_SET_CAPACITY) != 0 ||
        ::ioctl(root_.get(), BTRFS_IOC_RESIZE, &args) != 0) {
      return os_error("grow", "the pool");
    }
    return {};
  }

 private:
  [[nodiscard]] std::int64_t quota_counter(const std::string& disk,
                                           std::initializer_list<const char*> parts) const {
    const auto folder = fmt::format("{}/0_{}/", quota_folder_, subvolume_id(disk));
    std::int64_t bytes = 0;
    for (const char* part : parts)
      bytes += parse_integer(trim(read_file(folder + part).value_or(""))).value_or(0);
    return bytes;
  }

  Fd file_;
  LoopDevice device_;
  Fd root_;
  std::int64_t max_bytes_;
  std::string quota_folder_;
};

}  // namespace

Result<std::unique_ptr<Pool>> open_btrfs_pool(const std::string& image, const std::string& mount,
                                              std::int64_t max_bytes) {
  if (auto made = exists(image) ? Result<>() : format(image, max_bytes); !made) return made.error();
  auto file = open_file(image, O_RDWR);
  if (!file) return file.error();
  auto device = attach_loop_device(*file);
  if (!device) return device.error();

  // A discard would punch a hole into the file.
  if (auto made = make_folder(mount); !made) return made.error();
  if (::mount(device->path.c_str(), mount.c_str(), "btrfs", MS_NOATIME | MS_NODEV, "nodiscard") !=
      0) {
    return os_error("mount btrfs from", image);
  }
  Undo unmount([&] { ::umount2(mount.c_str(), MNT_DETACH); });
  auto root = open_file(mount, O_DIRECTORY);
  if (!root) return root.error();

  auto pool = std::make_unique<BtrfsPool>(std::move(*file), std::move(*device), std::move(*root),
                                          max_bytes);
  if (auto prepared = pool->prepare(); !prepared) return prepared.error();
  unmount.dismiss();
  return pool;
}

}  // namespace paddock
