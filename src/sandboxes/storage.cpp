#include "sandboxes/storage.h"

#include <algorithm>
#include <map>

namespace paddock {

std::vector<StoredItem> stored_by(const SandboxRecord& record) {
  std::vector<StoredItem> items{
      {stored_kind::files, record.name, record.owner, record.disk_bytes + record.inherited_bytes}};
  if (record.memory && (record.status == Status::sleeping || record.status == Status::stopped))
    items.push_back({stored_kind::memory, record.name, record.owner, record.dump_bytes});

  // Checkpoints of one instance share their files, so each counts what came since the one before.
  std::map<std::string, std::int64_t> counted{{record.instance, INT64_MAX}};
  for (const Checkpoint& checkpoint : record.checkpoints) {
    std::int64_t& so_far = counted[checkpoint.source];
    const std::int64_t files = std::max(checkpoint.disk_bytes, so_far) - so_far;
    so_far += files;
    items.push_back({stored_kind::checkpoint, record.name + "/" + checkpoint.name, record.owner,
                     checkpoint.dump_bytes + files});
  }
  return items;
}

std::int64_t counted_disk_bytes(const SandboxRecord& record) {
  std::int64_t bytes = 0;
  for (const auto& item : stored_by(record)) bytes += item.bytes;
  return std::max(bytes, record.limits.disk_bytes);
}

}  // namespace paddock
