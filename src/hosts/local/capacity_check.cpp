#include "hosts/local/capacity_check.h"

#include <fmt/core.h>

#include "base/files.h"
#include "hosts/local/earlier_dumps.h"
#include "hosts/local/instance_files.h"

namespace paddock {
namespace {

// So that a new sandbox can at least start, and those that run can write their last lines.
constexpr std::int64_t pool_reserve = 16 * mib;
// For the pool to grow into.
constexpr std::int64_t disk_before_caches = gib;

}  // namespace

CapacityCheck::Claim CapacityCheck::claim(std::int64_t& claimed, std::int64_t bytes,
                                          const std::function<std::int64_t()>& free,
                                          const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  // Work that is under way has taken a part of its claim already, so only its end tells for sure.
  std::int64_t left = 0;
  const auto is_clear = [&] {
    left = free();
    return bytes > left || bytes <= left - claimed;
  };
  if (!released_.wait(lock, stop, is_clear) || bytes > left) return nullptr;
  claimed += bytes;
  return {&claimed, [this, bytes](std::int64_t* sum) {
            const std::scoped_lock releasing(mutex_);
            *sum -= bytes;
            released_.notify_all();
          }};
}

Result<CapacityCheck::Claim> CapacityCheck::claim_memory(std::int64_t bytes,
                                                         const std::stop_token& stop) {
  // The kernel may count the memory of ended processes for a moment longer.
  if (bytes > memory_.free_bytes() && shared_memory_.end_idle_holders())
    poll_until([&] { return bytes <= memory_.free_bytes(); }, 3s);
  if (auto made = claim(claimed_memory_, bytes, [this] { return memory_.free_bytes(); }, stop))
    return made;
  return Error{Code::exhausted, memory_.shortage(bytes), short_of_memory_remedy};
}

Result<CapacityCheck::Claim> CapacityCheck::claim_disk(std::int64_t bytes,
                                                       const std::stop_token& stop) {
  if (bytes > disk_free()) drop_disk_caches();
  if (auto made = claim(claimed_disk_, bytes, [this] { return disk_free(); }, stop)) return made;
  return disk_shortage(bytes);
}

void CapacityCheck::drop_caches_if_short() {
  if (memory_.free_bytes() < 0) shared_memory_.end_idle_holders();
  if (disk_free() < disk_before_caches) drop_disk_caches();
}

void CapacityCheck::drop_disk_caches() const {
  earlier_dumps::drop_all();
  shared_memory_.end_holders_of_deleted_dumps();
}

std::int64_t CapacityCheck::disk_free() const { return free_bytes(dumps_path) - disk_reserve_; }

Error CapacityCheck::disk_shortage(std::int64_t wanted) const {
  return {Code::exhausted,
          fmt::format("the machine is short of disk: {} would be left, and host.disk_reserve is {}",
                      rough_size(std::max(free_bytes(dumps_path) - wanted, 0L)),
                      format_size(disk_reserve_)),
          short_of_disk_remedy};
}

Result<> CapacityCheck::expect_disk_reserve() const {
  if (disk_free() < 0) drop_disk_caches();
  return disk_free() >= 0 ? Result<>() : disk_shortage(0);
}

Result<> CapacityCheck::expect_room_for_a_disk() const {
  if (pool_.free_bytes() >= pool_reserve || disk_free() < 0) return expect_disk_reserve();
  return Error{Code::exhausted, "the pool that holds the sandboxes' disks is full, and cannot grow",
               short_of_disk_remedy};
}

Capacity CapacityCheck::capacity() const {
  const std::int64_t in_pool = pool_.free_bytes() - pool_reserve;
  return {memory_.free_bytes() + shared_memory_.spare_bytes(), in_pool < 0 ? in_pool : disk_free()};
}

}  // namespace paddock
