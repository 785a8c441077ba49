#include "hosts/local/memory_limit.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/text.h"

namespace paddock {
namespace {

constexpr std::int64_t admitted_percent = 85;

std::string statistics_of(const std::string& folder) {
  return read_file(folder + "/memory.stat").value_or("");
}

std::int64_t held_by(const CgroupPath& root) {
  return held_memory(statistics_of(root.folders.at("memory")), root.unified);
}

std::int64_t held_by_all(const std::vector<CgroupPath>& roots) {
  std::int64_t bytes = 0;
  for (const auto& root : roots) bytes += held_by(root);
  return bytes;
}

// The machine's memory, or less if a cgroup above `root` has a limit, as in a container.
std::int64_t memory_above(const CgroupPath& root) {
  std::int64_t bytes = ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGE_SIZE);
  auto folder = std::filesystem::path(root.folders.at("memory")).parent_path();
  if (!root.unified) {
    const auto limit = cgroup_counter(statistics_of(folder), "hierarchical_memory_limit");
    return limit > 0 ? std::min(bytes, limit) : bytes;
  }
  for (; exists(folder / "memory.max"); folder = folder.parent_path()) {
    const std::string limit = read_file(folder / "memory.max").value_or("");
    bytes = std::min(bytes, parse_integer(trim(limit)).value_or(bytes));
  }
  return bytes;
}

// What the kernel could give to any program without swapping.
std::int64_t machine_available() {
  const std::string facts = read_file("/proc/meminfo").value_or("");
  for (const auto line : split(facts, '\n')) {
    if (line.starts_with("MemAvailable:"))
      return kib * parse_integer(split(line, ' ').at(1)).value_or(0);
  }
  return Capacity::unlimited;
}

}  // namespace

std::int64_t shared_memory_limit(std::int64_t available, const LocalHostSettings& settings) {
  if (settings.memory_limit > 0) return settings.memory_limit;
  const std::int64_t for_others =
      std::max(settings.memory_reserve, std::min(available / 10, 4 * gib));
  return std::max(available - for_others, 2 * lowest_limits.memory_bytes);
}

MemoryLimit::MemoryLimit(std::vector<CgroupPath> roots, const LocalHostSettings& settings)
    : roots_(std::move(roots)),
      written_(roots_.size(), INT64_MAX),
      limit_(shared_memory_limit(memory_above(roots_.back()), settings)),
      reserve_(settings.memory_reserve) {}

Result<> MemoryLimit::enforce() {
  if (written_ == std::vector{limit_}) return {};
  const std::int64_t all = held_by_all(roots_);
  for (std::size_t index = 0; index < roots_.size(); ++index) {
    const std::int64_t own = held_by(roots_[index]);
    const std::int64_t share = roots_.size() == 1 ? limit_ : limit_ - (all - own);
    // A limit that was lowered must not kill what runs. It follows as sandboxes go to sleep.
    const std::int64_t needed = own + (own / 10) + lowest_limits.memory_bytes;
    const std::int64_t limit = std::max(share, std::min(needed, written_[index]));
    if (limit == written_[index]) continue;
    const auto done = write_control(memory_limit_file(roots_[index]), std::to_string(limit));
    // systemd removes an old root with its last instance.
    if (!done && done.error().code != Code::not_found) return done;
    written_[index] = limit;
  }
  return {};
}

std::int64_t MemoryLimit::below_limit() const {
  return (limit_ / 100 * admitted_percent) - held_by_all(roots_);
}

std::int64_t MemoryLimit::free_bytes() const {
  return std::min(below_limit(), machine_available() - reserve_);
}

std::string MemoryLimit::shortage(std::int64_t wanted) const {
  if (below_limit() < machine_available() - reserve_) {
    return fmt::format(
        "the machine is short of memory: this needs {}, and sandboxes hold {} of the {} that they "
        "may have together",
        rough_size(wanted), rough_size(held_by_all(roots_)), rough_size(limit_));
  }
  return fmt::format(
      "the machine is short of memory: {} would be left, and host.memory_reserve is {}",
      rough_size(std::max(machine_available() - wanted, 0L)), format_size(reserve_));
}

}  // namespace paddock
