#pragma once

#include <vector>

#include "hosts/local/cgroup_layout.h"
#include "hosts/local/host_folder.h"

namespace paddock {

// What all sandboxes may hold together, if the gateway and they have `available` in all. Pure.
std::int64_t shared_memory_limit(std::int64_t available, const LocalHostSettings& settings);

// The one memory limit above all instances. At that limit the kernel kills a process of a sandbox,
// and never one of the gateway or of the machine. Every call blocks.
class MemoryLimit {
 public:
  // `roots` are the cgroups that hold instances.
  MemoryLimit(std::vector<CgroupPath> roots, const LocalHostSettings& settings);

  // Called several times a second, since each root may have only what the others leave.
  Result<> enforce();

  // What new instances may take. Less than the limit, so that those which run have room to grow.
  [[nodiscard]] std::int64_t free_bytes() const;

  // The cause of a refusal.
  [[nodiscard]] std::string shortage(std::int64_t wanted) const;

 private:
  [[nodiscard]] std::int64_t below_limit() const;

  std::vector<CgroupPath> roots_;
  std::vector<std::int64_t> written_;  // For each root.
  std::int64_t limit_;
  std::int64_t reserve_;
};

}  // namespace paddock
