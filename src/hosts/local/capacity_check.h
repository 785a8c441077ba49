#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "hosts/local/memory_limit.h"
#include "hosts/local/pool.h"
#include "hosts/local/shared_memory.h"

namespace paddock {

// Admits work only while the machine's memory and disk can take it, with a reserve left for the
// gateway and for the sandboxes that already run. Every call blocks.
class CapacityCheck {
 public:
  CapacityCheck(Pool& pool, MemoryLimit memory, SharedMemory& shared_memory,
                std::int64_t disk_reserve)
      : pool_(pool),
        memory_(std::move(memory)),
        shared_memory_(shared_memory),
        disk_reserve_(disk_reserve) {}

  // While it lives, its bytes count as taken. So two calls never count on the same room.
  using Claim = std::shared_ptr<void>;

  Result<Claim> claim_memory(std::int64_t bytes, const std::stop_token& stop);
  // Beside the pool.
  Result<Claim> claim_disk(std::int64_t bytes, const std::stop_token& stop);
  [[nodiscard]] Result<> expect_disk_reserve() const;
  // For one more disk in the pool.
  [[nodiscard]] Result<> expect_room_for_a_disk() const;

  [[nodiscard]] Capacity capacity() const;
  Result<> enforce_memory_limit() { return memory_.enforce(); }
  // Idle holders and earlier dumps only save time, so they go as soon as room is short.
  void drop_caches_if_short();

 private:
  // Null if it does not fit.
  Claim claim(std::int64_t& claimed, std::int64_t bytes, const std::function<std::int64_t()>& free,
              const std::stop_token& stop);
  [[nodiscard]] std::int64_t disk_free() const;
  void drop_disk_caches() const;
  [[nodiscard]] Error disk_shortage(std::int64_t wanted) const;

  Pool& pool_;
  MemoryLimit memory_;
  SharedMemory& shared_memory_;
  std::int64_t disk_reserve_;
  std::mutex mutex_;
  std::condition_variable_any released_;
  std::int64_t claimed_memory_ = 0;
  std::int64_t claimed_disk_ = 0;
};

}  // namespace paddock
