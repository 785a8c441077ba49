
#include "sandboxes/storage.h"

#include "support.h"

namespace paddock {
namespace {

TEST(StoredItems, CountFilesOnceHoweverManyCheckpointsShareThem) {
  SandboxRecord record{.instance = "now", .disk_bytes = 1};
  record.checkpoints = {{.dump_bytes = 10, .source = "earlier", .disk_bytes = 100},
                        {.dump_bytes = 10, .source = "earlier", .disk_bytes = 300},
                        {.dump_bytes = 10, .source = "now", .disk_bytes = 1}};
  EXPECT_EQ(counted_disk_bytes(record), 331);
  record.checkpoints.erase(record.checkpoints.begin());
  EXPECT_EQ(counted_disk_bytes(record), 321);
  record.limits.disk_bytes = 500;
  EXPECT_EQ(counted_disk_bytes(record), 500);
}

}  // namespace
}  // namespace paddock
