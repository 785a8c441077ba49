#include "hosts/local/cgroup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <thread>

#include "base/files.h"

namespace paddock {
namespace {

std::string process_file(pid_t pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

// A sandbox cannot make a pid namespace, so only its guest is number 1.
bool is_process_one(pid_t pid) {
  const std::string status = process_file(pid, "status");
  return std::ranges::any_of(split(status, '\n'), [](std::string_view line) {
    return line.starts_with("NSpid:") && line.ends_with("\t1");
  });
}

}  // namespace

Result<> Cgroup::create(const Limits& limits) const {
  for (const auto& folder : path_.distinct_folders()) {
    if (::mkdir(folder.c_str(), 0755) != 0) return os_error("make the cgroup", folder);
  }
  for (const auto& control : cgroup_controls(path_, limits)) {
    auto written = write_control(control.path, control.value);
    if (!written && !control.optional) return written;
  }
  return {};
}

std::vector<pid_t> Cgroup::members(std::string_view file) const {
  std::vector<pid_t> pids;
  const std::string text = read_file(path_.file("pids", file), 16 * mib).value_or("");
  for (const auto line : split(text, '\n')) {
    const auto pid = parse_integer(line).value_or(0);
    if (pid > 0) pids.push_back(static_cast<pid_t>(pid));
  }
  return pids;
}

// The id may have been reused since it was listed, so membership is checked once it is pinned.
Fd Cgroup::open_member(pid_t pid) const {
  Fd process = open_pidfd(pid);
  const std::string& folder = path_.folders.at("pids");
  const std::string name = folder.substr(folder.rfind('/')) + "\n";
  return process_file(pid, "cgroup").find(name) != std::string::npos ? std::move(process) : Fd();
}

Fd Cgroup::guest() const {
  for (const pid_t pid : members()) {
    if (is_process_one(pid)) return open_member(pid);
  }
  return {};
}

Result<> Cgroup::destroy() const {
  const Deadline limit = after(60s);
  // The end of process 1 takes its whole namespace along, and is reported once mounts are let go.
  if (const Fd first = guest()) {
    send_signal(first, SIGKILL);
    wait_readable(first, limit);
  }
  for (const auto& folder : path_.distinct_folders()) {
    while (::rmdir(folder.c_str()) != 0 && errno != ENOENT) {
      if (errno != EBUSY || Clock::now() > limit) return os_error("remove the cgroup", folder);
      for (const pid_t pid : members()) send_signal(open_member(pid), SIGKILL);
      std::this_thread::sleep_for(1ms);
    }
  }
  return {};
}

Result<> Cgroup::run(Command command, Clock::duration limit) const {
  // Moving a process takes a lock that waits for every CPU, some 10 ms. Being born in a cgroup
  // (v2) and moving one's own thread (v1) do not.
  Fd folder;
  if (path_.unified) {
    auto opened = open_file(path_.folders.at("pids"), O_DIRECTORY);
    if (!opened) return opened.error();
    folder = std::move(*opened);
    command.cgroup = folder.get();
  } else {
    for (const auto& place : path_.distinct_folders()) {
      command.setup.insert(command.setup.begin(), step::Write{place + "/tasks", "0"});
    }
  }
  return run_command(command, limit);
}

void Cgroup::narrow_cpus(std::int64_t count, std::size_t first) const {
  cpu_set_t set;
  if (::sched_getaffinity(0, sizeof set, &set) != 0) return;
  std::vector<int> cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  if (count >= std::ssize(cpus)) return;

  CPU_ZERO(&set);
  for (std::int64_t i = 0; i < count; ++i) CPU_SET(cpus[(first + i) % cpus.size()], &set);
  for (const pid_t thread : members(path_.unified ? "cgroup.threads" : "tasks")) {
    ::sched_setaffinity(thread, sizeof set, &set);
  }
}

std::int64_t Cgroup::memory_kills() const {
  const auto file = path_.file("memory", path_.unified ? "memory.events" : "memory.oom_control");
  return cgroup_counter(read_file(file).value_or(""), "oom_kill");
}

std::int64_t Cgroup::refused_processes() const {
  return cgroup_counter(read_file(path_.file("pids", "pids.events")).value_or(""), "max");
}

}  // namespace paddock
