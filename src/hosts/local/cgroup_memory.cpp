// What a `Cgroup` knows of memory.

#include <fmt/core.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/files.h"
#include "hosts/local/cgroup.h"

namespace paddock {
namespace {

// As attributes of the cgroup's folder, these last exactly as long as it does.
constexpr auto shared_note = "trusted.paddock.shared";
constexpr auto kills_note = "trusted.paddock.kills";

std::int64_t read_note(const CgroupPath& path, const char* name) {
  std::int64_t number = 0;
  ::getxattr(path.folders.at("memory").c_str(), name, &number, sizeof number);
  return number;
}

Result<> write_note(const CgroupPath& path, const char* name, std::int64_t number) {
  const std::string& folder = path.folders.at("memory");
  return ::setxattr(folder.c_str(), name, &number, sizeof number, 0) == 0
             ? Result<>()
             : os_error("mark", folder);
}

std::string memory_file(const CgroupPath& path, std::string_view name) {
  return read_file(path.file("memory", name)).value_or("");
}

std::int64_t memory_number(const CgroupPath& path, std::string_view name) {
  return parse_integer(trim(memory_file(path, name))).value_or(0);
}

// From a file of /proc with lines like "RssAnon:   12 kB".
std::int64_t bytes_after(std::string_view text, std::string_view key) {
  const auto at = text.find(fmt::format("\n{}:", key));
  if (at == std::string_view::npos) return 0;
  text.remove_prefix(at + key.size() + 2);
  return kib * parse_integer(trim(text.substr(0, text.find('k')))).value_or(0);
}

}  // namespace

Result<> Cgroup::note_shared_bytes(std::int64_t bytes) const {
  return write_note(path_, shared_note, bytes);
}

std::int64_t Cgroup::restored_shared_bytes() const { return read_note(path_, shared_note); }

// What its processes have mapped, and it is not charged for. Pages that they share among themselves
// look the same, hence the upper bound.
std::int64_t Cgroup::shared_bytes() const {
  const std::int64_t at_most = restored_shared_bytes();
  if (at_most == 0) return 0;
  std::int64_t mapped = 0;
  for (const pid_t pid : members())
    mapped += bytes_after(read_file(fmt::format("/proc/{}/status", pid)).value_or(""), "RssAnon");
  const std::int64_t own =
      cgroup_counter(memory_file(path_, "memory.stat"), path_.unified ? "anon" : "total_rss");
  return std::clamp<std::int64_t>(mapped - own, 0, at_most);
}

std::int64_t Cgroup::charged_bytes() const {
  return memory_number(path_, path_.unified ? "memory.current" : "memory.usage_in_bytes");
}

std::int64_t Cgroup::used_bytes() const { return charged_bytes() + shared_bytes(); }

std::int64_t Cgroup::cached_bytes() const {
  return cgroup_counter(memory_file(path_, "memory.stat"),
                        path_.unified ? "inactive_file" : "total_inactive_file");
}

std::int64_t Cgroup::memory_bytes() const {
  return std::max<std::int64_t>(used_bytes() - cached_bytes(), 0);
}

std::int64_t Cgroup::held_bytes() const {
  return held_memory(memory_file(path_, "memory.stat"), path_.unified) + shared_bytes();
}

void Cgroup::enforce_limit_with_shared_memory(std::int64_t limit) const {
  // Each of these is cheaper than the next, and never gives less.
  if (charged_bytes() + restored_shared_bytes() <= limit || held_bytes() <= limit) return;
  std::vector<ProcessMemory> processes;
  for (const pid_t pid : members()) {
    const std::string sums = read_file(fmt::format("/proc/{}/smaps_rollup", pid)).value_or("");
    processes.push_back({pid, bytes_after(sums, "Anonymous"), bytes_after(sums, "Pss_Anon")});
  }
  if (least_memory_of(processes) <= limit) return;
  const Fd largest = open_member(std::ranges::max(processes, {}, &ProcessMemory::mapped).id);
  if (!largest) return;
  std::ignore = write_note(path_, kills_note, read_note(path_, kills_note) + 1);
  send_signal(largest, SIGKILL);
  wait_readable(largest, after(5s));
}

bool Cgroup::has_reached_memory_limit() const {
  if (read_note(path_, kills_note) > 0) return true;
  if (path_.unified) return cgroup_counter(memory_file(path_, "memory.events"), "oom") > 0;
  const auto limit = memory_number(path_, "memory.limit_in_bytes");
  return memory_number(path_, "memory.max_usage_in_bytes") > limit - (limit / 20);
}

std::int64_t Cgroup::memory_kills() const {
  const auto events = memory_file(path_, path_.unified ? "memory.events" : "memory.oom_control");
  return cgroup_counter(events, "oom_kill") + read_note(path_, kills_note);
}

}  // namespace paddock
