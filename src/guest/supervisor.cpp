#include "guest/supervisor.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <map>
#include <set>

#include "base/files.h"
#include "base/text.h"

namespace paddock::guest {
namespace {

constexpr int reports_fd = 3;

struct Launch {
  std::vector<char*> argv;
  std::vector<char*> environment;
  bool has_terminal = false;
  const Account* account = nullptr;
  bool has_input = true;
  SupervisorReport error = 0;
};

void report(SupervisorReport value) { std::ignore = ::write(reports_fd, &value, sizeof value); }

bool become(const Account& account, int first_own_stream) {
  // Or it could not open /dev/stdout, nor its terminal.
  for (int fd = first_own_stream; fd <= 2; ++fd)
    std::ignore = ::fchown(fd, account.user, account.group);
  return ::syscall(SYS_setgroups, account.groups.size(), account.groups.data()) == 0 &&
         ::syscall(SYS_setgid, account.group) == 0 && ::syscall(SYS_setuid, account.user) == 0;
}

// Shares the supervisor's memory until the exec.
int run_program(void* argument) {
  auto& launch = *static_cast<Launch*>(argument);
  ::setsid();
  if (launch.has_terminal) ::ioctl(STDIN_FILENO, TIOCSCTTY, 0);
  // When memory runs out, the kernel must pick a job and never the guest.
  const int score = ::open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
  std::ignore = ::write(score, "1000", 4);
  sigset_t none;
  ::sigemptyset(&none);
  ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
  if (launch.account == nullptr || become(*launch.account, launch.has_input ? 0 : 1)) {
    ::execve(launch.argv[0], launch.argv.data(), launch.environment.data());
  }
  launch.error = errno;
  return 127;
}

[[noreturn]] void supervise(Launch& launch, int cwd, const std::array<int, 4>& descriptors) {
  sigset_t all;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, nullptr);
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  ::prctl(PR_SET_NAME, "paddock-job");
  std::ignore = ::fchdir(cwd);
  for (int fd = 0; fd <= reports_fd; ++fd) ::dup2(descriptors.at(fd), fd);
  ::fcntl(reports_fd, F_SETFD, FD_CLOEXEC);
  ::close_range(reports_fd + 1, ~0U, 0);

  alignas(16) std::array<char, 16'384> stack;  // NOLINT(*-member-init): it is only a stack.
  const pid_t program =
      ::clone(&run_program, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
  if (program < 0) launch.error = errno;
  report(launch.error != 0 ? -launch.error : program);
  ::close_range(0, 2, 0);
  // A change of user in our shared memory cleared this, and CRIU needs it.
  ::prctl(PR_SET_DUMPABLE, 1);

  int status = 0;
  for (pid_t ended = ::wait(&status); ended > 0; ended = ::wait(&status)) {
    if (ended == program) report(WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status));
  }
  ::_exit(0);
}

// Puts a terminal in place of the pipes. The one for errors stays, and is never written to.
Result<> use_terminal(wire::TerminalSize size, Pipe& input, Pipe& out) {
  Fd ours(::posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC));
  Fd theirs(ours && ::unlockpt(ours.get()) == 0
                ? ::ioctl(ours.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC)
                : -1);
  if (!theirs) return os_error("open", "a terminal", "End a job that has one.");
  resize_terminal(ours.get(), size);
  input = {Fd(::fcntl(theirs.get(), F_DUPFD_CLOEXEC, 0)),
           Fd(::fcntl(ours.get(), F_DUPFD_CLOEXEC, 0))};
  out = {std::move(ours), std::move(theirs)};
  return {};
}

std::vector<pid_t> descendants_of(pid_t root) {
  std::multimap<pid_t, pid_t> children;
  for (const auto& name : list_folder("/proc")) {
    const auto pid = parse_integer(name);
    const auto stat = pid ? read_file("/proc/" + name + "/stat", 512).value_or("") : "";
    // The name, in brackets, may hold anything. State and parent follow it.
    const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
    if (pid && fields.size() > 1) children.emplace(parse_integer(fields[1]).value_or(0), *pid);
  }

  std::vector<pid_t> found{root};
  for (std::size_t next = 0; next < found.size(); ++next) {
    const auto [first, last] = children.equal_range(found[next]);
    for (auto child = first; child != last; ++child) found.push_back(child->second);
    children.erase(first, last);
  }
  found.erase(found.begin());
  return found;
}

}  // namespace

Result<Supervised> start_supervised(const Program& program) {
  std::array<Pipe, 4> pipes;
  for (auto& pipe : pipes) {
    auto made = make_pipe();
    if (!made) return made.error();
    pipe = std::move(*made);
  }
  auto& [input, out, err, reports] = pipes;
  if (!program.has_input) {
    auto nothing = open_file("/dev/null", O_RDONLY);
    if (nothing) input.read = std::move(*nothing);  // Root may have deleted it.
  }
  if (program.terminal) {
    RETURN_IF_ERROR(use_terminal(*program.terminal, input, out));
  }
  if (program.attachment != Attachment::none) {
    auto ends = make_socket_pair();
    if (!ends) return ends.error();
    input = {std::move(ends->first), std::move(ends->second)};
    if (program.attachment == Attachment::input_and_output)
      out.write = Fd(::fcntl(input.read.get(), F_DUPFD_CLOEXEC, 0));
  }
  Launch launch{c_strings(program.argv), c_strings(program.environment),
                program.terminal.has_value(), program.account ? &*program.account : nullptr,
                program.has_input};

  const pid_t supervisor = ::fork();
  if (supervisor < 0) return os_error("start", "a process");
  if (supervisor == 0) {
    supervise(launch, program.cwd.get(),
              {input.read.get(), out.write.get(), (program.terminal ? out : err).write.get(),
               reports.write.get()});
  }
  return Supervised{supervisor, std::move(input.write), std::move(out.read), std::move(err.read),
                    std::move(reports.read)};
}

void resize_terminal(int terminal, wire::TerminalSize size) {
  const winsize window{.ws_row = static_cast<std::uint16_t>(size.rows),
                       .ws_col = static_cast<std::uint16_t>(size.columns)};
  ::ioctl(terminal, TIOCSWINSZ, &window);
}

void kill_descendants(pid_t supervisor) {
  // A fork bomb refills each slot that a kill frees, so everything is stopped first.
  constexpr int max_rounds = 20;
  std::set<pid_t> stopped;
  for (int round = 0; round < max_rounds; ++round) {
    const std::size_t known = stopped.size();
    for (const pid_t pid : descendants_of(supervisor)) {
      if (stopped.insert(pid).second) ::kill(pid, SIGSTOP);
    }
    if (stopped.size() == known) break;
  }
  for (const pid_t pid : stopped) ::kill(pid, SIGKILL);
  ::kill(supervisor, SIGCONT);
}

}  // namespace paddock::guest
