#include "hosts/local/kernel_limits.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/securebits.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/files.h"
#include "base/text.h"
#include "base/undo.h"
#include "builtin_images/image.h"
#include "os/process.h"

namespace paddock {
namespace {

constexpr int parts_of_a_limit = 4;
// Above the sandboxes' ids and the gateway's. Two instances that happen to get the same one only
// share an allowance.
constexpr uid_t first_owner = first_sandbox_id + (2 * sandbox_id_count);
constexpr uid_t owner_count = 0x0800'0000;

// It keeps its capabilities, since some systems let only root make a user namespace.
[[noreturn]] void unshare_as(uid_t owner) {
  const bool made = ::prctl(PR_SET_SECUREBITS, SECBIT_NO_SETUID_FIXUP) == 0 &&
                    ::syscall(SYS_setresuid, -1, owner, -1) == 0 && ::unshare(CLONE_NEWUSER) == 0;
  ::_exit(made ? 0 : errno);
}

}  // namespace

uid_t namespace_owner(const InstanceId& instance) {
  return first_owner + (std::hash<std::string>()(instance) % owner_count);
}

Result<Fd> make_user_namespace(const InstanceId& instance) {
  const std::string ids = fmt::format("0 {} {}", first_sandbox_id, sandbox_id_count);
  return make_user_namespace(namespace_owner(instance), ids, ids);
}

Result<Fd> make_user_namespace(uid_t owner, const std::string& users, const std::string& groups) {
  const pid_t child = ::fork();
  if (child == 0) unshare_as(owner);
  if (child < 0) return os_error("make", "a user namespace");
  const Undo reap([&] { ::waitpid(child, nullptr, 0); });

  // A child that has ended holds its namespace until it is reaped.
  siginfo_t end{};
  TEMP_FAILURE_RETRY(::waitid(P_PID, child, &end, WEXITED | WNOWAIT));
  errno = end.si_status;
  if (errno != 0) return os_error("make", "a user namespace", "Run `paddock doctor`.");
  RETURN_IF_ERROR(write_control(fmt::format("/proc/{}/uid_map", child), users));
  RETURN_IF_ERROR(write_control(fmt::format("/proc/{}/gid_map", child), groups));
  return open_file(fmt::format("/proc/{}/ns/user", child), O_RDONLY);
}

json::array sandbox_resource_limits() {
  json::array limits;
  for (const auto& [name, resource] : {std::pair("RLIMIT_SIGPENDING", RLIMIT_SIGPENDING),
                                       std::pair("RLIMIT_MSGQUEUE", RLIMIT_MSGQUEUE)}) {
    rlimit ours{};
    ::getrlimit(resource, &ours);
    const std::uint64_t part = ours.rlim_cur / parts_of_a_limit;
    limits.push_back({{"type", name}, {"soft", part}, {"hard", part}});
  }
  return limits;
}

Result<> limit_file_watches(const Fd& process) {
  Command command{.argv = {"true"}, .setup = {step::Enter{process.get(), CLONE_NEWUSER}}};
  for (const std::string kind : {"instances", "watches"}) {
    const auto all = read_file("/proc/sys/fs/inotify/max_user_" + kind);
    if (!all) return all.error();
    // In there, these files are that namespace's own.
    command.setup.emplace_back(
        step::Write{"/proc/sys/user/max_inotify_" + kind,
                    std::to_string(parse_integer(trim(*all)).value_or(0) / parts_of_a_limit)});
  }
  return run_command(command, 1min);
}

}  // namespace paddock
