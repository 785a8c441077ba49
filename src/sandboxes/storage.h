#pragma once

// What takes up disk, and for whom. Pure.

#include <string>
#include <vector>

#include "sandboxes/record.h"

namespace paddock {

namespace stored_kind {
inline constexpr auto files = "files";
inline constexpr auto memory = "saved memory";
inline constexpr auto checkpoint = "checkpoint";
inline constexpr auto image = "image";
inline constexpr auto artifact = "artifact";
}  // namespace stored_kind

struct StoredItem {
  std::string kind;
  std::string name;  // For a checkpoint, SANDBOX/NAME.
  std::string person;
  std::int64_t bytes = 0;

  static void describe(Fields<StoredItem>& fields);
};

// A sandbox's files, saved memory and checkpoints. The files of a checkpoint count among the
// sandbox's own, until a restore leaves them to the checkpoint alone.
std::vector<StoredItem> stored_by(const SandboxRecord& record);

// What a sandbox counts toward a limit: its own disk limit, or all that it stores if that is more.
std::int64_t counted_disk_bytes(const SandboxRecord& record);

}  // namespace paddock
