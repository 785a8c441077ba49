#include "hosts/local/cgroup_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace paddock {
namespace {

constexpr std::array<std::string_view, 5> controllers{"cpu", "cpuacct", "freezer", "memory",
                                                      "pids"};

bool lists(std::string_view list, std::string_view name) {
  return std::ranges::count(split(list, ','), name) > 0;
}

// An empty controller stands for the v2 hierarchy.
std::optional<std::string_view> own_path(std::string_view membership, std::string_view controller) {
  for (auto line : split(membership, '\n')) {
    line.remove_prefix(line.find(':') + 1);
    const auto names = line.substr(0, line.find(':'));
    if (names.size() < line.size() &&
        (controller.empty() ? names.empty() : lists(names, controller))) {
      return line.substr(names.size() + 1);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> locate_controller(std::string_view mountinfo,
                                             std::string_view membership,
                                             std::string_view controller) {
  const auto path = own_path(membership, controller);
  for (const auto line : split(mountinfo, '\n')) {
    // The mount's root and place are the 4th and 5th words; type, source and options come last.
    const auto words = split(line, ' ');
    if (!path || words.size() < 10) continue;
    const auto type = words[words.size() - 3];
    if (controller.empty() ? type != "cgroup2"
                           : type != "cgroup" || !lists(words.back(), controller)) {
      continue;
    }
    const auto root = words[3] == "/" ? "" : words[3];
    if (!path->starts_with(root)) continue;
    const auto rest = path->substr(root.size());
    return fmt::format("{}{}", words[4], rest == "/" ? "" : rest);
  }
  return std::nullopt;
}

CgroupPath CgroupPath::child(std::string_view name) const {
  CgroupPath path = *this;
  for (auto& entry : path.folders) entry.second.append("/").append(name);
  return path;
}

std::string CgroupPath::file(const std::string& controller, std::string_view name) const {
  return fmt::format("{}/{}", folders.at(controller), name);
}

std::vector<std::string> CgroupPath::distinct_folders() const {
  std::vector<std::string> distinct;
  for (const auto& entry : folders) {
    if (std::ranges::count(distinct, entry.second) == 0) distinct.push_back(entry.second);
  }
  return distinct;
}

Result<CgroupPath> locate_cgroup(std::string_view mountinfo, std::string_view membership) {
  CgroupPath path{.unified = !own_path(membership, "memory")};
  for (const auto controller : controllers) {
    const auto folder = locate_controller(mountinfo, membership, path.unified ? "" : controller);
    if (!folder) {
      return Error{Code::unavailable, fmt::format("no {} cgroup is mounted", controller),
                   "Mount cgroup v2 at /sys/fs/cgroup."};
    }
    path.folders.emplace(controller, *folder);
  }
  return path;
}

std::vector<CgroupControl> cgroup_controls(const CgroupPath& cgroup, const Limits& limits) {
  const auto memory = std::to_string(limits.memory_bytes);
  const auto quota = std::to_string(limits.cpu_millis * 100);  // In the default period of 100 ms.
  const CgroupControl processes{cgroup.file("pids", "pids.max"), std::to_string(limits.processes)};
  if (cgroup.unified) {
    return {processes,
            {cgroup.file("cpu", "cpu.max"), quota},
            {memory_limit_file(cgroup), memory},
            {cgroup.file("memory", "memory.swap.max"), "0", true}};
  }
  // v1 refuses a quota above its parent's, which then holds anyway.
  return {processes,
          {cgroup.file("cpu", "cpu.cfs_quota_us"), quota, true},
          {memory_limit_file(cgroup), memory},
          {cgroup.file("memory", "memory.memsw.limit_in_bytes"), memory, true}};
}

std::string memory_limit_file(const CgroupPath& cgroup) {
  return cgroup.file("memory", cgroup.unified ? "memory.max" : "memory.limit_in_bytes");
}

std::int64_t held_memory(std::string_view statistics, bool unified) {
  const std::string_view keys = unified
                                    ? "anon shmem kernel_stack pagetables sock slab_unreclaimable"
                                    : "total_rss total_shmem";
  std::int64_t bytes = 0;
  for (const auto key : split(keys, ' ')) bytes += cgroup_counter(statistics, key);
  return bytes;
}

// All of one process, and what each other one has to itself. At most half of a shared page is
// counted in the proportional part, which bounds that from below.
std::int64_t least_memory_of(const std::vector<ProcessMemory>& processes) {
  std::int64_t unshared = 0;
  std::int64_t most_shared = 0;
  for (const ProcessMemory& process : processes) {
    const std::int64_t own = std::max((2 * process.proportional) - process.mapped, 0L);
    unshared += own;
    most_shared = std::max(most_shared, process.mapped - own);
  }
  return unshared + most_shared;
}

std::int64_t cgroup_counter(std::string_view text, std::string_view key) {
  for (const auto line : split(text, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() == 2 && words[0] == key) return parse_integer(words[1]).value_or(0);
  }
  return 0;
}

}  // namespace paddock
