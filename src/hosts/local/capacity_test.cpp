
#include "hosts/local/memory_limit.h"
#include "hosts/local/pool_size.h"
#include "support.h"

namespace paddock {
namespace {

std::int64_t any_size(std::int64_t most) {
  return mib * *rc::gen::inRange<std::int64_t>(0, most / mib);
}

TEST(PoolSize, StaysWithinItsBoundsAndSettles) {
  for_all([] {
    PoolUse use{.allocated = any_size(20 * gib), .disk_free = any_size(20 * gib)};
    use.size = use.allocated + any_size(20 * gib);
    const PoolBounds bounds{any_size(60 * gib), any_size(2 * gib)};
    const std::int64_t size = wanted_pool_size(use, bounds);
    if (size > use.size) {
      RC_ASSERT(size <= bounds.max_bytes);
      RC_ASSERT(use.disk_free - (size - use.size) >= bounds.left_for_others_bytes);
    }
    if (size < use.size) RC_ASSERT(size >= use.allocated + (512 * mib));
    RC_ASSERT(size < use.allocated + (4 * gib));
    RC_ASSERT(wanted_pool_size({size, use.allocated, use.disk_free + use.size - size}, bounds) ==
              size);
  });
}

TEST(PoolSize, LeavesHalfOfASmallDiskForSavedMemory) {
  EXPECT_EQ(wanted_pool_size({gib, gib, 5 * gib}, {INT64_MAX, gib}), 3 * gib);
}

TEST(SharedMemoryLimit, LeavesATenthUpToFourGibibytesOrTheReserve) {
  EXPECT_EQ(shared_memory_limit(10 * gib, {}), 9 * gib);
  EXPECT_EQ(shared_memory_limit(256 * gib, {}), 252 * gib);
  EXPECT_EQ(shared_memory_limit(gib, {}), 768 * mib);
  EXPECT_EQ(shared_memory_limit(10 * gib, {.memory_reserve = 6 * gib}), 4 * gib);
  EXPECT_EQ(shared_memory_limit(10 * gib, {.memory_reserve = 60 * gib}), 128 * mib);
  EXPECT_EQ(shared_memory_limit(10 * gib, {.memory_limit = gib}), gib);
}

TEST(HeldMemory, LeavesCachedFilesOut) {
  EXPECT_EQ(held_memory("anon 5\nfile 900\nshmem 2\npagetables 1\nslab_reclaimable 70\n", true), 8);
  EXPECT_EQ(held_memory("rss 1\ntotal_cache 900\ntotal_rss 5\ntotal_shmem 2\n", false), 7);
}

}  // namespace
}  // namespace paddock
