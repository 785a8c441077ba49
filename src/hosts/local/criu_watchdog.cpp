#include "hosts/local/criu_watchdog.h"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

namespace paddock {
namespace {

void abort_dump(pid_t id, const Fd& process) {
  const rlimit nothing{0, 0};
  // Its id may be another's once it has ended.
  if (!wait_readable(process, Clock::now())) ::prlimit(id, RLIMIT_FSIZE, &nothing, nullptr);
  if (!wait_readable(process, after(5s))) send_signal(process, SIGKILL);
}

// In the child of a process with threads: only system calls.
[[noreturn]] void watch(const Fd& parent, const Child& criu) {
  ::prctl(PR_SET_NAME, "paddock-watch");
  // Any other descriptor of the operator's would hide its end from whoever waits for that.
  const Fd watched(::dup2(parent.get(), 0));
  const Fd dumping(::dup2(criu.pidfd().get(), 1));
  ::close_range(2, ~0U, 0);
  wait_readable(watched, never);
  abort_dump(criu.id(), dumping);
  ::kill(-criu.id(), SIGKILL);
  ::_exit(0);
}

}  // namespace

void abort_dump(const Child& criu) { abort_dump(criu.id(), criu.pidfd()); }

CriuWatchdog::CriuWatchdog(const Child& criu) : criu_(criu.id()) {
  const Fd self = open_pidfd(::getpid());
  if (self) id_ = ::fork();
  if (id_ == 0) watch(self, criu);
}

CriuWatchdog::~CriuWatchdog() {
  ::kill(-criu_, SIGKILL);
  if (id_ < 0) return;
  ::kill(id_, SIGKILL);
  TEMP_FAILURE_RETRY(::waitpid(id_, nullptr, 0));
}

}  // namespace paddock
