#include <fcntl.h>
#include <fmt/core.h>
#include <linux/btrfs.h>
#include <linux/btrfs_tree.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <map>
#include <mutex>

#include "base/files.h"
#include "base/text.h"
#include "base/undo.h"
#include "base/units.h"
#include "hosts/local/instance_files.h"
#include "hosts/local/loop_device.h"
#include "hosts/local/pool.h"
#include "hosts/local/pool_size.h"
#include "os/process.h"

namespace paddock {
namespace {

constexpr std::int64_t smallest_bytes = 256 * mib;
// What a new pool has allocated.
constexpr std::int64_t first_allocation = 268 * mib;

// Simple quotas (Linux 6.7) cost nothing per snapshot. The older kind slows down with many.
constexpr std::uint64_t enable_simple_quotas = 4;

Result<> format(const std::string& image, const PoolBounds& bounds) {
  const std::string draft = image + ".new";
  const auto file = open_file(draft, O_RDWR | O_CREAT | O_TRUNC);
  if (!file) return file.error();
  const Undo remove([&] { ::unlink(draft.c_str()); });

  const auto size =
      std::max(smallest_bytes, wanted_pool_size({0, first_allocation, free_bytes(draft)}, bounds));
  if (::fallocate(file->get(), 0, 0, size) != 0) return os_error("allocate", draft);
  const Command mkfs{.argv = {"mkfs.btrfs", "--quiet", "--nodiscard", "--metadata=single", draft}};
  RETURN_IF_ERROR(run_command(mkfs, 2min));
  if (::rename(draft.c_str(), image.c_str()) != 0) return os_error("make", image);
  return {};
}

// btrfs sizes its reserve by the sum of some trees, but counts the tree of subvolumes from zero at
// each mount. Deleting older disks can take the sum below zero. The reserve then jumps to 512 MiB,
// and a pool without that much room refuses every write. This file shares one block many times, and
// eleven shares add as much to the sum as one disk takes from it. It never gets smaller.
Result<> extend_ballast(const std::string& path, std::size_t disks) {
  constexpr std::uint64_t shares_per_disk = 32;
  const std::uint64_t block = ::sysconf(_SC_PAGE_SIZE);
  const auto file = open_file(path, O_RDWR | O_CREAT);
  if (!file) return file.error();
  std::uint64_t size = ::lseek(file->get(), 0, SEEK_END) / block * block;
  if (size == 0) {
    RETURN_IF_ERROR(write_all(file->get(), std::string(size = block, 'x'), path));
  }
  for (; size < disks * shares_per_disk * block; size *= 2) {
    file_clone_range twice{
        .src_fd = file->get(), .src_offset = 0, .src_length = size, .dest_offset = size};
    if (::ioctl(file->get(), FICLONERANGE, &twice) != 0) return os_error("write", path);
  }
  return {};
}

Error disk_error(std::string_view action) {
  return os_error(action, "the sandbox's disk", errno == ENOSPC ? short_of_disk_remedy : "");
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

// The file system's folder in /sys.
std::string facts_folder(const Fd& root) {
  btrfs_ioctl_fs_info_args info{};
  ::ioctl(root.get(), BTRFS_IOC_FS_INFO, &info);
  std::string folder = "/sys/fs/btrfs/";
  for (int i = 0; i < BTRFS_FSID_SIZE; ++i) {
    const bool dash = i == 4 || i == 6 || i == 8 || i == 10;
    folder += fmt::format("{}{:02x}", dash ? "-" : "", info.fsid[i]);
  }
  return folder;
}

class BtrfsPool final : public Pool {
 public:
  BtrfsPool(Fd file, LoopDevice device, Fd root, PoolBounds bounds)
      : file_(std::move(file)),
        device_(std::move(device)),
        root_(std::move(root)),
        quota_folder_(facts_folder(root_) + "/qgroups"),
        size_(file_, device_.fd, root_, facts_folder(root_), bounds) {}

  // Quotas come last, so their folder says that all of this has been done.
  Result<> prepare() {
    if (exists(quota_folder_)) return {};

    // mkfs leaves metadata 8 MiB. Once data has claimed the rest, that is too little to start a
    // sandbox, even after files are deleted. Moving it gives it a block group of the full size.
    btrfs_ioctl_balance_args move{.flags = BTRFS_BALANCE_METADATA};
    if (::ioctl(root_.get(), BTRFS_IOC_BALANCE_V2, &move) != 0 && errno != EINPROGRESS)
      return os_error("prepare", "the pool");

    for (const std::uint64_t kind : {enable_simple_quotas, std::uint64_t{BTRFS_QUOTA_CTL_ENABLE}}) {
      btrfs_ioctl_quota_ctl_args args{.cmd = kind, .status = 0};
      if (::ioctl(root_.get(), BTRFS_IOC_QUOTA_CTL, &args) == 0) return {};
    }
    return os_error("enable quotas in", "the pool");
  }

  Result<> create(const std::string& disk) override {
    has_new_disks_ = true;
    return on_subvolume(BTRFS_IOC_SUBVOL_CREATE, disk, "make");
  }

  Result<> copy(const std::string& from, const std::string& to,
                const std::stop_token& /*stop*/) override {
    has_new_disks_ = true;
    const auto source = open_file(from, O_DIRECTORY);
    if (!source) return source.error();
    return on_subvolume(BTRFS_IOC_SNAP_CREATE, to, "copy", source->get());
  }

  std::int64_t copy_bytes(const std::string& /*disk*/) override { return 0; }

  // This writes out every disk, so it is worth it only when this one has much waiting.
  void flush(const std::string& disk) override {
    if (quota_counter(disk, {"rsv_data"}) > 16 * mib) ::syncfs(root_.get());
  }

  Result<> destroy(const std::string& disk) override {
    if (!exists(disk)) return {};
    cleaning_until_ = after(25s);
    RETURN_IF_ERROR(on_subvolume(BTRFS_IOC_SNAP_DESTROY, disk, "delete"));
    const std::scoped_lock lock(limiting_);
    limits_.erase(disk);
    return {};
  }

  Result<> limit(const std::string& disk, std::int64_t bytes) override {
    const std::scoped_lock lock(limiting_);
    limits_[disk] = bytes;
    return apply_limit(disk, bytes);
  }

  std::int64_t usage(const std::string& disk) override {
    return quota_counter(disk,
                         {"referenced", "rsv_data", "rsv_meta_pertrans", "rsv_meta_prealloc"});
  }

  Result<> sync() override { return ::syncfs(root_.get()) == 0 ? Result<>() : disk_error("sync"); }

  Result<> commit() override {
    std::uint64_t transaction = 0;
    const bool done = ::ioctl(root_.get(), BTRFS_IOC_START_SYNC, &transaction) == 0 &&
                      ::ioctl(root_.get(), BTRFS_IOC_WAIT_SYNC, &transaction) == 0;
    return done ? Result<>() : disk_error("sync");
  }

  std::int64_t free_bytes() override { return paddock::free_bytes(path_of(root_)); }

  Result<> make_room() override { return size_.grow(); }

  Result<bool> give_back() override {
    if (has_new_disks_.exchange(false)) {
      has_new_disks_ =
          !extend_ballast(path_of(root_, "ballast"), list_folder(instances_path).size()) ||
          has_new_disks_;
    }
    // A deleted disk's room is free after two commits, which btrfs itself makes 30 seconds apart.
    const auto now = Clock::now();
    if (now >= cleaning_until_.load()) {
      last_cleaned_ = now;
    } else if (size_.is_tight() || now > last_cleaned_ + 8s) {
      ::ioctl(root_.get(), BTRFS_IOC_SYNC);
      last_cleaned_ = now;
    }
    auto shrunk = size_.shrink([this] { enter(DataIs::moving); });
    if (data_is_ == DataIs::moving) {
      std::ignore = commit();  // The old places are free from here on.
      enter(DataIs::still);
    }
    return shrunk;
  }

 private:
  // Simple quotas count data twice while it is moved, and what is deleted meanwhile stays counted.
  // That concerns one block group at a time, so each limit is raised by as much as its disk can
  // have in one.
  enum class DataIs : std::uint8_t { still, moving };

  void enter(DataIs state) {
    const std::scoped_lock lock(limiting_);
    if (data_is_.exchange(state) == state) return;
    for (const auto& [disk, bytes] : limits_) std::ignore = apply_limit(disk, bytes);
  }

  Result<> apply_limit(const std::string& disk, std::int64_t bytes) {
    constexpr std::int64_t largest_block_group = gib;
    const std::int64_t counted_twice =
        data_is_ == DataIs::moving ? std::min({usage(disk), bytes, largest_block_group}) : 0;
    btrfs_ioctl_qgroup_limit_args args{};
    args.qgroupid = subvolume_id(disk);
    if (args.qgroupid == 0) return disk_error("find");
    args.lim.flags = BTRFS_QGROUP_LIMIT_MAX_RFER;
    args.lim.max_rfer = bytes == 0 ? UINT64_MAX : bytes + counted_twice;
    // Not through the disk itself: some kernels charge the change to it, and it may be full.
    if (::ioctl(root_.get(), BTRFS_IOC_QGROUP_LIMIT, &args) != 0) return disk_error("limit");
    return {};
  }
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
  std::string quota_folder_;
  PoolSize size_;
  std::mutex limiting_;
  std::map<std::string, std::int64_t> limits_;  // By disk.
  std::atomic<DataIs> data_is_ = DataIs::still;
  std::atomic<bool> has_new_disks_ = true;
  std::atomic<Deadline> cleaning_until_ = after(25s);  // The last operator may have left some.
  Clock::time_point last_cleaned_ = Clock::now();
};

}  // namespace

Result<std::unique_ptr<Pool>> open_btrfs_pool(const std::string& image, const std::string& mount,
                                              PoolBounds bounds) {
  RETURN_IF_ERROR(exists(image) ? Result<>() : format(image, bounds));
  const auto file = open_file(image, O_RDWR);
  if (!file) return file.error();
  auto device = attach_loop_device(*file);
  if (!device) return device.error();

  // A discard would punch a hole into the file.
  RETURN_IF_ERROR(make_folder(mount));
  if (::mount(device->path.c_str(), mount.c_str(), "btrfs", MS_NOATIME | MS_NODEV, "nodiscard") !=
      0) {
    return os_error("mount btrfs from", image);
  }
  Undo unmount([&] { ::umount2(mount.c_str(), MNT_DETACH); });
  auto root = open_file(mount, O_DIRECTORY);
  if (!root) return root.error();

  // The device holds on to the descriptor that it was given, and a lock on that would outlive us.
  auto own_file = open_file(image, O_RDWR);
  if (!own_file) return own_file.error();
  auto pool = std::make_unique<BtrfsPool>(std::move(*own_file), std::move(*device),
                                          std::move(*root), bounds);
  RETURN_IF_ERROR(pool->prepare());
  unmount.dismiss();
  return pool;
}

}  // namespace paddock
