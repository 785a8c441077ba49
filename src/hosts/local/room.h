#pragma once

#include "hosts/local/host_folder.h"

namespace paddock {

// Keeps a reserve of the machine's memory and disk for the sandboxes that already run. Blocks.
class Room {
 public:
  explicit Room(const LocalHostSettings& settings)
      : memory_reserve_(settings.memory_reserve), disk_reserve_(settings.disk_reserve) {}

  [[nodiscard]] Result<> for_a_disk() const;
  // With the memory that it has saved, if any.
  [[nodiscard]] Result<> for_a_start(const std::string& machine) const;

 private:
  std::int64_t memory_reserve_;
  std::int64_t disk_reserve_;
};

}  // namespace paddock
