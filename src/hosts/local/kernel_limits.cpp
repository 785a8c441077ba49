#include "hosts/local/kernel_limits.h"

#include <sched.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/process.h"
#include "base/text.h"

namespace paddock {
namespace {

constexpr int parts = 4;

}  // namespace

json::array sandbox_resource_limits() {
  json::array limits;
  for (const auto& [name, resource] : {std::pair("RLIMIT_SIGPENDING", RLIMIT_SIGPENDING),
                                       std::pair("RLIMIT_MSGQUEUE", RLIMIT_MSGQUEUE)}) {
    rlimit ours{};
    ::getrlimit(resource, &ours);
    const std::uint64_t part = ours.rlim_cur / parts;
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
                    std::to_string(parse_integer(trim(*all)).value_or(0) / parts)});
  }
  return run_command(command, 1min);
}

}  // namespace paddock
