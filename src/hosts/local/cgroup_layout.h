#pragma once

// What differs between cgroup v1 and v2, as pure functions.

#include "hosts/host.h"

namespace paddock {

// One cgroup. In v2 it is one folder; in v1, a folder for each controller.
struct CgroupPath {
  bool unified = false;
  StringMap folders;  // By controller: cpu, cpuacct, freezer, memory, pids.

  bool operator==(const CgroupPath&) const = default;

  [[nodiscard]] CgroupPath child(std::string_view name) const;
  [[nodiscard]] std::string file(const std::string& controller, std::string_view name) const;
  [[nodiscard]] std::vector<std::string> distinct_folders() const;

  static void describe(Fields<CgroupPath>& fields) {
    fields.required("unified", &CgroupPath::unified);
    fields.required("folders", &CgroupPath::folders);
  }
};

// A process's cgroup, from the texts of its /proc files `mountinfo` and `cgroup`.
Result<CgroupPath> locate_cgroup(std::string_view mountinfo, std::string_view membership);

// Likewise, but its folder for one controller of v1.
std::optional<std::string> locate_controller(std::string_view mountinfo,
                                             std::string_view membership,
                                             std::string_view controller);

struct CgroupControl {
  std::string path;
  std::string value;
  bool optional = false;  // Absent where the kernel does not account for swap.
};

// In the order in which they must be written.
std::vector<CgroupControl> cgroup_controls(const CgroupPath& cgroup, const Limits& limits);

// The file with the cgroup's memory limit.
std::string memory_limit_file(const CgroupPath& cgroup);

// From a cgroup's memory.stat: what its processes, and those below it, hold and the kernel cannot
// take back. Cached files are not among that.
std::int64_t held_memory(std::string_view statistics, bool unified);

// A process's anonymous memory: all that it has mapped, and its proportional part of that.
struct ProcessMemory {
  pid_t id = 0;
  std::int64_t mapped = 0;
  std::int64_t proportional = 0;
};

// What they hold together at the very least, whichever pages they share and with whom.
std::int64_t least_memory_of(const std::vector<ProcessMemory>& processes);

// The number after `key` in a file of "key number" lines; 0 if it is missing.
std::int64_t cgroup_counter(std::string_view text, std::string_view key);

}  // namespace paddock
