#include "hosts/local/pool_size.h"

#include <fcntl.h>
#include <linux/btrfs.h>
#include <linux/loop.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "base/undo.h"
#include "base/units.h"

namespace paddock {
namespace {

constexpr std::int64_t least_headroom = 512 * mib;
constexpr std::int64_t most_headroom = 3584 * mib;
// Room is returned in block groups, so they are made as small as btrfs allows.
constexpr std::int64_t block_group_bytes = 256 * mib;
// So that no step keeps the pool from growing for long.
constexpr std::int64_t max_shrink_step = gib;

// The file may be this much longer than the file system.
constexpr std::int64_t max_tail_bytes = 16 * mib;

int send_resize(const Fd& root, const std::string& order) {
  btrfs_ioctl_vol_args args{};
  order.copy(args.name, BTRFS_PATH_NAME_MAX);
  const int status = ::ioctl(root.get(), BTRFS_IOC_RESIZE, &args);
  if (status > 0) errno = EBUSY;  // Another operation on the device is under way.
  return status;
}

}  // namespace

std::int64_t wanted_pool_size(const PoolUse& use, const PoolBounds& bounds) {
  const std::int64_t may_take = use.disk_free - bounds.left_for_others_bytes;
  const std::int64_t headroom =
      std::clamp((use.size - use.allocated + may_take) / 2, least_headroom, most_headroom);
  const std::int64_t ideal = (use.allocated + headroom) / mib * mib;
  if (ideal <= use.size - (block_group_bytes / 2)) return ideal;
  if (ideal < use.size + (headroom / 7)) return use.size;
  const std::int64_t possible =
      std::min({ideal, use.size + may_take, bounds.max_bytes}) / mib * mib;
  return possible >= use.size + (32 * mib) ? possible : use.size;
}

PoolSize::PoolSize(const Fd& file, const Fd& device, const Fd& root, std::string facts,
                   PoolBounds bounds)
    : file_(file), device_(device), root_(root), facts_(std::move(facts)), bounds_(bounds) {
  // Older kernels lack these. They have larger block groups, and never move data by themselves.
  const std::string data = facts_ + "/allocation/data/";
  std::ignore = write_control(data + "chunk_size", std::to_string(block_group_bytes));
  for (const char* name : {"periodic_reclaim", "dynamic_reclaim", "bg_reclaim_threshold"})
    std::ignore = write_control(data + name, "0");
  most_used_ = data_counter("total_bytes");  // For all that we know.
}

PoolUse PoolSize::use() const {
  btrfs_ioctl_dev_info_args device{.devid = 1};
  ::ioctl(root_.get(), BTRFS_IOC_DEV_INFO, &device);
  return {static_cast<std::int64_t>(device.total_bytes),
          static_cast<std::int64_t>(device.bytes_used),
          free_bytes("/proc/self/fd/" + std::to_string(file_.get()))};
}

bool PoolSize::is_tight() const {
  const PoolUse now = use();
  return now.size - now.allocated < block_group_bytes;
}

std::int64_t PoolSize::data_counter(const char* name) const {
  return parse_integer(trim(read_file(facts_ + "/allocation/data/" + name).value_or("")))
      .value_or(0);
}

// The room inside the block groups for data.
std::int64_t PoolSize::slack_bytes() const {
  return data_counter("total_bytes") - data_counter("bytes_used") - data_counter("bytes_may_use") -
         data_counter("bytes_reserved") - data_counter("bytes_pinned");
}

Result<> PoolSize::resize(std::int64_t size) const {
  return send_resize(root_, std::to_string(size)) == 0 ? Result<>()
                                                       : os_error("resize", "the pool");
}

void PoolSize::interrupt_shrinking() const {
  ::ioctl(root_.get(), BTRFS_IOC_BALANCE_CTL, BTRFS_BALANCE_CTL_CANCEL);
  send_resize(root_, "cancel");
}

Result<> PoolSize::grow() {
  std::unique_lock lock(resizing_, std::try_to_lock);
  const PoolUse now = use();
  const std::int64_t size = wanted_pool_size(now, bounds_);
  if (now.size == 0 || size <= now.size) return {};
  if (!lock) {
    if (size - now.size > now.size - now.allocated) interrupt_shrinking();
    return {};
  }
  // A backup relies on the hole that it has put at the file's end.
  const std::int64_t tail = ::lseek(file_.get(), 0, SEEK_END) - now.size;
  if (tail > 0 && tail <= max_tail_bytes && ::ftruncate(file_.get(), size + tail) != 0)
    return os_error("grow", "the pool");
  if (::fallocate(file_.get(), 0, now.size, size - now.size) != 0 || ::fsync(file_.get()) != 0 ||
      ::ioctl(device_.get(), LOOP_SET_CAPACITY) != 0)
    return os_error("grow", "the pool");
  return resize(size);
}

// Moves the data of block groups that have room to spare together, the emptiest first.
void PoolSize::compact(const std::function<void()>& before_moving) {
  const auto is_worth_it = [&] {
    const std::int64_t slack = slack_bytes();
    lasting_slack_ = std::min(lasting_slack_, slack);
    return slack > std::max(lasting_slack_, block_group_bytes / 2) + (block_group_bytes * 3 / 4);
  };
  // New block groups have room to spare too, but only a deletion leaves any that can be won.
  const std::int64_t used = data_counter("bytes_used");
  most_used_ = std::max(most_used_, used);
  if (!is_worth_it() || most_used_ - used < block_group_bytes / 2) return;
  if (Clock::now() < next_compaction_) return;
  const Undo pause([&] { next_compaction_ = after(10s); });
  lasting_slack_ = 0;  // It says when to begin. This one may get further than the last.
  for (const std::uint64_t percent_used : {0, 20, 50, 90}) {
    btrfs_ioctl_balance_args args{.flags = BTRFS_BALANCE_DATA};
    args.data.flags = BTRFS_BALANCE_ARGS_USAGE;
    args.data.usage = percent_used;
    before_moving();
    if (::ioctl(root_.get(), BTRFS_IOC_BALANCE_V2, &args) != 0 && errno != ENOSPC) return;
    if (!is_worth_it()) break;
  }
  lasting_slack_ = slack_bytes();
  most_used_ = used;
}

Result<bool> PoolSize::shrink(const std::function<void()>& before_moving) {
  if (::flock(file_.get(), LOCK_EX | LOCK_NB) != 0) return false;
  const Undo unlock([&] { ::flock(file_.get(), LOCK_UN); });
  const std::scoped_lock lock(resizing_);
  compact(before_moving);
  const PoolUse now = use();
  if (now.size == 0) return os_error("examine", "the pool");
  const std::int64_t size =
      std::clamp(wanted_pool_size(now, bounds_), now.size - max_shrink_step, now.size);
  if (size < now.size) {
    before_moving();
    RETURN_IF_ERROR(resize(size));
  }
  // Also after a crash between the two steps.
  if (::lseek(file_.get(), 0, SEEK_END) <= size + max_tail_bytes) return false;
  // The size on disk must never be above the file's.
  std::uint64_t transaction = 0;
  if (::ioctl(root_.get(), BTRFS_IOC_START_SYNC, &transaction) != 0 ||
      ::ioctl(root_.get(), BTRFS_IOC_WAIT_SYNC, &transaction) != 0 ||
      ::ftruncate(file_.get(), size) != 0 || ::ioctl(device_.get(), LOOP_SET_CAPACITY) != 0)
    return os_error("shrink", "the pool");
  return true;
}

}  // namespace paddock
