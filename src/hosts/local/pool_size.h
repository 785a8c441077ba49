#pragma once

#include <mutex>

#include "base/clock.h"
#include "base/fd.h"
#include "hosts/local/pool.h"

namespace paddock {

struct PoolUse {
  std::int64_t size = 0;
  std::int64_t allocated = 0;  // To block groups, which counts what is written but not yet flushed.
  std::int64_t disk_free = 0;  // On the disk that holds the pool.
};

// The size to give the pool now: up to 3.5 GiB ahead of its use, but on a small disk only half of
// the room that there is, since saved memory needs the other half. Pure.
std::int64_t wanted_pool_size(const PoolUse& use, const PoolBounds& bounds);

// Grows and shrinks a mounted btrfs with the file that holds it. Every block of the file is
// allocated before btrfs may use it, so a full disk underneath stops the growth and cannot corrupt
// the pool. That rules out discards, and room goes back by moving data to the front and cutting the
// end off.
//
// No data moves while someone else holds a lock on the file, as a backup does.
class PoolSize {
 public:
  // `facts` is the file system's folder in /sys. The descriptors must outlive this.
  PoolSize(const Fd& file, const Fd& device, const Fd& root, std::string facts, PoolBounds bounds);

  // As `Pool::make_room` and `Pool::give_back`.
  Result<> grow();
  // It calls `before_moving` ahead of each step that may move data.
  Result<bool> shrink(const std::function<void()>& before_moving);

  [[nodiscard]] bool is_tight() const;

 private:
  [[nodiscard]] PoolUse use() const;
  [[nodiscard]] std::int64_t data_counter(const char* name) const;
  [[nodiscard]] std::int64_t slack_bytes() const;
  [[nodiscard]] Result<> resize(std::int64_t size) const;
  void interrupt_shrinking() const;
  void compact(const std::function<void()>& before_moving);

  const Fd& file_;
  const Fd& device_;
  const Fd& root_;
  std::string facts_;
  PoolBounds bounds_;
  std::mutex resizing_;
  // What the last compaction left, since btrfs keeps small and large extents apart.
  std::int64_t lasting_slack_ = 0;
  std::int64_t most_used_ = 0;  // By data, since the last compaction.
  Deadline next_compaction_;
};

}  // namespace paddock
