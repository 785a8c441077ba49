#include "hosts/local/cgroup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/stat.h>

#include <algorithm>
#include <csignal>
#include <ranges>

#include "base/files.h"
#include "base/undo.h"

namespace paddock {
namespace {

std::string process_file(pid_t pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name)).value_or("");
}

std::int64_t number_in(const std::string& file) {
  return parse_integer(trim(read_file(file).value_or(""))).value_or(0);
}

// Its id in each pid namespace, from the outermost to its own.
std::vector<std::int64_t> ids_of(pid_t pid) {
  std::vector<std::int64_t> ids;
  const std::string status = process_file(pid, "status");
  for (const auto line : split(status, '\n')) {
    if (!line.starts_with("NSpid:")) continue;
    for (const auto id : split(line.substr(line.find('\t')), '\t'))
      ids.push_back(parse_integer(id).value_or(0));
  }
  return ids;
}

// The id by which its sandbox knows a process. One in a container there has a further one.
std::int64_t inner_id(pid_t pid) {
  static const std::size_t own_depth = ids_of(::getpid()).size();
  const auto ids = ids_of(pid);
  return ids.size() > own_depth ? ids[own_depth] : 0;
}

Result<> write_limits(const CgroupPath& path, const Limits& limits) {
  for (const auto& control : cgroup_controls(path, limits)) {
    auto written = write_control(control.path, control.value);
    if (!written && !control.optional) return written;
  }
  return {};
}

bool has_cgroups_below(const std::string& folder) {
  struct stat info{};
  return ::stat(folder.c_str(), &info) == 0 && info.st_nlink > 2;
}

void collect_members(const std::string& folder, std::string_view file, std::vector<pid_t>& pids) {
  const std::string text = read_file(fmt::format("{}/{}", folder, file), 16 * mib).value_or("");
  for (const auto line : split(text, '\n')) {
    const auto pid = parse_integer(line).value_or(0);
    if (pid > 0) pids.push_back(static_cast<pid_t>(pid));
  }
  if (!has_cgroups_below(folder)) return;
  for (const auto& name : list_folder(folder))
    collect_members(fmt::format("{}/{}", folder, name), file, pids);
}

}  // namespace

CpuList cpus_of(pid_t process) {
  cpu_set_t set;
  if (::sched_getaffinity(process, sizeof set, &set) != 0) return {0};
  CpuList cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

Result<> Cgroup::create(const Limits& limits) const {
  for (const auto& folder : path_.distinct_folders()) {
    if (::mkdir(folder.c_str(), 0755) != 0) return os_error("make the cgroup", folder);
  }
  return write_limits(path_, limits);
}

Result<> Cgroup::change_limits(const Limits& limits) const {
  // In v1, a limit that rises needs the other order.
  const auto controls = cgroup_controls(path_, limits);
  for (const auto& control : std::views::reverse(controls))
    std::ignore = write_control(control.path, control.value);
  return write_limits(path_, limits);
}

Result<> Cgroup::delegate() const {
  if (path_.unified) {
    RETURN_IF_ERROR(write_control(path_.file("pids", "cgroup.max.depth"), "16"));
    RETURN_IF_ERROR(write_control(path_.file("pids", "cgroup.max.descendants"), "1000"));
  }
  for (const auto& folder : path_.distinct_folders()) {
    // In v1 a frozen process cannot be killed. So the freezer stays ours, and lists every process.
    if (!path_.unified && folder == path_.folders.at("freezer")) continue;
    for (const char* name :
         {"/.", "/cgroup.procs", "/cgroup.threads", "/cgroup.subtree_control", "/tasks"}) {
      if (::chown((folder + name).c_str(), first_sandbox_id, first_sandbox_id) != 0 &&
          errno != ENOENT)
        return os_error("delegate", folder);
    }
  }
  return {};
}

std::vector<pid_t> Cgroup::members(std::string_view file) const {
  std::vector<pid_t> pids;
  collect_members(path_.folders.at("freezer"), file, pids);
  return pids;
}

// The id may have been reused since it was listed, so membership is checked once it is pinned.
Fd Cgroup::open_member(pid_t pid) const {
  Fd process = open_pidfd(pid);
  const std::string& folder = path_.folders.at("pids");
  const std::string name = folder.substr(folder.rfind('/'));
  return process_file(pid, "cgroup").find(name) != std::string::npos ? std::move(process) : Fd();
}

void Cgroup::each_process(const std::function<void(pid_t, const Fd&)>& visit) const {
  for (const pid_t pid : members()) {
    if (const Fd process = open_member(pid)) visit(pid, process);
  }
}

pid_t Cgroup::guest_id() const {
  const auto pids = members();
  const auto found = std::ranges::find(pids, 1, &inner_id);
  return found == pids.end() ? 0 : *found;
}

Fd Cgroup::guest() const { return open_member(guest_id()); }

std::string Cgroup::describe_process(pid_t pid) const {
  if (!open_member(pid)) return "";
  std::string command = process_file(pid, "cmdline");
  std::ranges::replace(command, '\0', ' ');
  return fmt::format("process {} ({})", inner_id(pid), one_line(trim(command), 100));
}

Result<> Cgroup::while_frozen(const std::function<Result<>()>& work,
                              const std::stop_token& stop) const {
  const Undo resume([this] { thaw(); });
  const bool v2 = path_.unified;
  const std::string state = path_.file("freezer", v2 ? "cgroup.events" : "freezer.state");
  const auto frozen = [&] {
    // v1 needs to be asked again for a process that was busy.
    return write_control(v2 ? path_.file("freezer", "cgroup.freeze") : state,
                         v2 ? "1" : "FROZEN") &&
           read_file(state).value_or("").find(v2 ? "frozen 1" : "FROZEN") != std::string::npos;
  };
  if (poll_until([&] { return stop.stop_requested() || frozen(); }, 60s))
    return stop.stop_requested() ? call_cancelled() : work();
  return Error{Code::unavailable, "the sandbox's processes do not come to rest", "Try again."};
}

void Cgroup::thaw() const {
  std::ignore = path_.unified ? write_control(path_.file("freezer", "cgroup.freeze"), "0")
                              : write_control(path_.file("freezer", "freezer.state"), "THAWED");
}

std::int64_t Cgroup::cpu_ms() const {
  if (path_.unified)
    return cgroup_counter(read_file(path_.file("cpu", "cpu.stat")).value_or(""), "usage_usec") /
           1000;
  return number_in(path_.file("cpuacct", "cpuacct.usage")) / 1'000'000;
}

Result<> Cgroup::destroy() const {
  // The end of process 1 takes its whole namespace along, and is reported once mounts are let go.
  if (const Fd first = guest()) {
    send_signal(first, SIGKILL);
    thaw();  // In v1 a frozen process cannot die.
    wait_readable(first, after(60s));
  }
  for (const auto& folder : path_.distinct_folders()) {
    const auto removed = [&] {
      if (::rmdir(folder.c_str()) == 0 || errno == ENOENT) return true;
      for (const pid_t pid : members()) send_signal(open_member(pid), SIGKILL);
      if (has_cgroups_below(folder))
        std::ignore = run_command(
            {.argv = {"find", folder, "-mindepth", "1", "-type", "d", "-delete"}}, 1min);
      return false;
    };
    if (!poll_until(removed, 60s)) {
      return Error{Code::unavailable, "the sandbox's processes do not end", "Try again."};
    }
  }
  return {};
}

Result<Fd> Cgroup::place(Command& command) const {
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
  return folder;
}

Result<std::vector<Fd>> Cgroup::open_for_joining() const {
  std::vector<Fd> fds;
  for (const auto& folder : path_.distinct_folders()) {
    auto fd =
        path_.unified ? open_file(folder, O_DIRECTORY) : open_file(folder + "/tasks", O_WRONLY);
    if (!fd) return fd.error();
    fds.push_back(std::move(*fd));
  }
  return fds;
}

void Cgroup::assign_cpus(const CpuList& cpus) const {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) CPU_SET(cpu, &set);
  for (const pid_t thread : members(path_.unified ? "cgroup.threads" : "tasks")) {
    ::sched_setaffinity(thread, sizeof set, &set);
  }
}

std::int64_t Cgroup::processes() const { return number_in(path_.file("pids", "pids.current")); }

std::int64_t Cgroup::refused_processes() const {
  return cgroup_counter(read_file(path_.file("pids", "pids.events")).value_or(""), "max");
}

}  // namespace paddock
