#pragma once

// What a machine of a sandbox's size would have in /proc and /sys. Pure functions: `machine` is the
// text of the real file.

#include <cstdint>
#include <string>
#include <vector>

namespace paddock {

// The numbers of the machine's CPUs that a sandbox runs on, in ascending order. To the sandbox, the
// others are offline.
using CpuList = std::vector<int>;

struct MemoryUse {
  std::int64_t limit = 0;
  std::int64_t used = 0;  // With cached files.
  std::int64_t held = 0;  // Without them.
};

std::string meminfo_view(std::string_view machine, const MemoryUse& use);
std::string cpuinfo_view(std::string_view machine, const CpuList& cpus);
// The time that it has used is spread evenly over its CPUs.
std::string stat_view(std::string_view machine, const CpuList& cpus, std::int64_t cpu_ms,
                      std::int64_t uptime_ms);
// As in /sys/devices/system/cpu/online, such as "0-2,5".
std::string cpu_ranges(const CpuList& cpus);

}  // namespace paddock
