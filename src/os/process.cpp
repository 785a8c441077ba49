#include "os/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/sched.h>
#include <poll.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>
#include <thread>

#include "base/files.h"
#include "base/text.h"

// A sanitizer must be told of a fork that libc does not make. Without one, these are null.
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)
extern "C" [[gnu::weak]] void __sanitizer_syscall_pre_impl_fork();
extern "C" [[gnu::weak]] void __sanitizer_syscall_post_impl_fork(long result);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-identifier-naming)

namespace paddock {
namespace {

struct StepFailure {
  std::uint32_t index;  // One past the plan means the program itself.
  std::int32_t error;
};

bool perform(step::NewSession /*step*/) noexcept { return ::setsid() >= 0; }
bool perform(step::DieWithParent /*step*/) noexcept {
  return ::prctl(PR_SET_PDEATHSIG, SIGKILL) == 0;
}
bool perform(step::Unshare step) noexcept { return ::unshare(step.namespaces) == 0; }
bool perform(step::Enter step) noexcept { return ::setns(step.pidfd, step.namespaces) == 0; }
bool perform(const step::Mount& step) noexcept {
  return ::mount(step.source.c_str(), step.target.c_str(), step.type.c_str(), step.flags,
                 step.options.c_str()) == 0;
}
bool perform(const step::AttachMount& step) noexcept {
  return ::move_mount(step.mount, "", AT_FDCWD, step.target.c_str(), MOVE_MOUNT_F_EMPTY_PATH) == 0;
}

bool perform(const step::Write& step) noexcept {
  const Fd file(::open(step.path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && ::write(file.get(), step.text.data(), step.text.size()) >= 0;
}

std::string describe(const Step& step) {
  if (const auto* mount = std::get_if<step::Mount>(&step)) {
    return fmt::format("mount {} on {}", mount->source, mount->target);
  }
  if (const auto* write = std::get_if<step::Write>(&step)) return "write " + write->path;
  return "set up namespaces and a session";
}

struct Launch {
  const std::vector<Step>& setup;
  std::vector<int> inherited;
  std::string program;
  std::vector<char*> argv;
  std::vector<char*> environment;
  int input;
  int output;
  int errors;
  int report;
  int ignored_signal;
};

// Another thread may have held any lock at clone time, so: no allocation, logging or unwinding.
[[noreturn]] void run_child(Launch& launch) {
  std::uint32_t index = 0;
  while (index < launch.setup.size() &&
         std::visit([](const auto& step) { return perform(step); }, launch.setup[index])) {
    ++index;
  }
  if (index == launch.setup.size()) {
    ::dup2(launch.input, STDIN_FILENO);
    ::dup2(launch.output, STDOUT_FILENO);
    ::dup2(launch.errors, STDERR_FILENO);
    // What we inherited ourselves must not reach the program either.
    ::close_range(3, ~0U, CLOSE_RANGE_CLOEXEC);
    // Out of the way first, since any of them may stand where another must go.
    const int first_free = 3 + static_cast<int>(launch.inherited.size());
    launch.report = ::fcntl(launch.report, F_DUPFD_CLOEXEC, first_free);
    for (int& fd : launch.inherited) fd = ::fcntl(fd, F_DUPFD_CLOEXEC, first_free);
    for (int place = 3; const int fd : launch.inherited) ::dup2(fd, place++);
    for (int signal = 1; signal < SIGRTMIN; ++signal)
      std::ignore = std::signal(signal, signal == launch.ignored_signal ? SIG_IGN : SIG_DFL);
    sigset_t none;
    ::sigemptyset(&none);
    ::pthread_sigmask(SIG_SETMASK, &none, nullptr);
    ::execve(launch.program.c_str(), launch.argv.data(), launch.environment.data());
  }
  const StepFailure failure{.index = index, .error = errno};
  std::ignore = ::write(launch.report, &failure, sizeof failure);
  ::_exit(127);
}

Result<std::pair<pid_t, Fd>> clone_child(const Command& command, Launch launch) {
  int pidfd = -1;
  clone_args args{};
  args.flags = CLONE_PIDFD | (command.own_pid_namespace ? CLONE_NEWPID : 0U) |
               (command.cgroup >= 0 ? CLONE_INTO_CGROUP : 0U);
  args.pidfd = reinterpret_cast<std::uintptr_t>(&pidfd);
  args.exit_signal = SIGCHLD;
  args.cgroup = std::max(command.cgroup, 0);

  sigset_t all;
  sigset_t previous;
  ::sigfillset(&all);
  ::pthread_sigmask(SIG_SETMASK, &all, &previous);
  const bool sanitized = &__sanitizer_syscall_pre_impl_fork != nullptr;
  if (sanitized) __sanitizer_syscall_pre_impl_fork();
  // A container's usual seccomp profile refuses clone3, which only a cgroup needs.
  const long pid = command.cgroup >= 0 ? ::syscall(SYS_clone3, &args, sizeof args)
                                       : ::syscall(SYS_clone, args.flags | SIGCHLD, nullptr, &pidfd,
                                                   nullptr, nullptr);
  if (sanitized) __sanitizer_syscall_post_impl_fork(pid);
  if (pid == 0) run_child(launch);
  ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  if (pid < 0) return os_error("start", launch.program);
  return std::pair(static_cast<pid_t>(pid), Fd(pidfd));
}

}  // namespace

std::vector<char*> c_strings(const Strings& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const auto& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Strings current_environment() {
  Strings variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.emplace_back(*entry);
  return variables;
}

std::string environment_variable(const char* name, std::string_view fallback) {
  const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): we never set any.
  return std::string(value == nullptr || *value == '\0' ? fallback : value);
}

Result<std::string> find_program(const std::string& name) {
  if (name.find('/') != std::string::npos) return name;
  for (const char* folder :
       {"/usr/local/sbin/", "/usr/local/bin/", "/usr/sbin/", "/usr/bin/", "/sbin/", "/bin/"}) {
    if (::access((folder + name).c_str(), X_OK) == 0) return folder + name;
  }
  return Error{Code::unavailable, name + " is not installed", "Run scripts/setup."};
}

std::string own_program() {
  std::error_code failure;
  return std::filesystem::read_symlink("/proc/self/exe", failure);
}

std::string program_beside_ours(std::string_view name) {
  return std::filesystem::path(own_program()).replace_filename(name);
}

Result<Child> Child::start(const Command& command, int output, int errors) {
  const auto program = find_program(command.argv.at(0));
  if (!program) return program.error();
  // An empty pipe, not /dev/null: crun gives its standard streams to the sandbox's root.
  auto nothing = make_pipe();
  if (!nothing) return nothing.error();
  nothing->write = Fd();
  auto report = make_pipe();
  if (!report) return report.error();

  auto cloned =
      clone_child(command, {.setup = command.setup,
                            .inherited = command.inherited,
                            .program = *program,
                            .argv = c_strings(command.argv),
                            .environment = c_strings(command.environment),
                            .input = command.input < 0 ? nothing->read.get() : command.input,
                            .output = output,
                            .errors = errors < 0 ? output : errors,
                            .report = report->write.get(),
                            .ignored_signal = command.ignored_signal});
  if (!cloned) return cloned.error();
  Child child(cloned->first, std::move(cloned->second));
  report->write = Fd();

  StepFailure failure{};
  if (TEMP_FAILURE_RETRY(::read(report->read.get(), &failure, sizeof failure)) <= 0) return child;
  const std::string action = failure.index < command.setup.size()
                                 ? describe(command.setup[failure.index]) + " for"
                                 : "run";
  errno = failure.error;
  return os_error(action, *program);
}

Child::~Child() {
  if (!pidfd_) return;
  kill();
  wait();
}

void Child::kill() const { send_signal(pidfd_, SIGKILL); }

int Child::wait() {
  const Fd pidfd = std::move(pidfd_);
  siginfo_t info{};
  if (TEMP_FAILURE_RETRY(::waitid(P_PIDFD, pidfd.get(), &info, WEXITED)) != 0) return 127;
  return info.si_code == CLD_EXITED ? info.si_status : 128 + info.si_status;
}

Result<Fd> make_mount_namespace(const std::vector<Step>& steps) {
  const auto make = [&]() -> Result<Fd> {
    if (::unshare(CLONE_FS) != 0) return os_error("make", "a mount namespace");
    for (const Step& step : steps) {
      const std::string action = describe(step);
      if (!std::visit([](const auto& one) { return perform(one); }, step))
        return os_error(action, "for a sandbox");
    }
    return open_file("/proc/thread-self/ns/mnt", O_RDONLY);
  };
  Result<Fd> made;
  std::thread([&] { made = make(); }).join();
  return made;
}

Result<> run_command(const Command& command, Clock::duration limit, const LineSink& on_line) {
  constexpr std::size_t kept_bytes = 1000;
  const Deadline deadline = after(limit);
  auto output = make_pipe();
  if (!output) return output.error();
  auto child = Child::start(command, output->write.get());
  if (!child) return child.error();
  output->write = Fd();
  std::optional<std::stop_callback<std::function<void()>>> on_stop(std::in_place, command.stop,
                                                                   [&] { child->kill(); });

  std::string tail;
  std::string line;
  std::array<char, 4096> chunk{};
  while (true) {
    if (!wait_readable(output->read, deadline)) {
      return Error{Code::unavailable, command.argv[0] + " did not finish in time", "Try again."};
    }
    const ssize_t count = ::read(output->read.get(), chunk.data(), chunk.size());
    if (count <= 0) break;
    for (const char c : std::string_view(chunk.data(), count)) {
      if (c != '\n' && line.size() < kept_bytes) line += c;
      if (c == '\n' && on_line) on_line(std::exchange(line, {}));
    }
    tail.append(chunk.data(), count);
    tail.erase(0, tail.size() - std::min(tail.size(), kept_bytes));
  }

  on_stop.reset();
  const int status = child->wait();
  if (status <= command.worst_status) return {};
  return Error{Code::unavailable,
               fmt::format("{} ended with status {}: {}", command.argv[0], status,
                           one_line(trim(tail), kept_bytes)),
               "Run `paddock doctor`."};
}

std::optional<std::string> output_of(const Command& command, std::size_t max_bytes) {
  auto pipe = make_pipe();
  const auto nowhere = open_file("/dev/null", O_WRONLY);
  if (!pipe || !nowhere) return std::nullopt;
  auto child = Child::start(command, pipe->write.get(), nowhere->get());
  if (!child) return std::nullopt;
  pipe->write = Fd();
  auto output = read_up_to(pipe->read.get(), max_bytes + 1, "the output");
  if (!output || output->size() > max_bytes || child->wait() != 0) return std::nullopt;
  return std::move(*output);
}

Fd open_pidfd(pid_t pid) { return Fd(static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))); }

void send_signal(const Fd& pidfd, int signal) {
  ::syscall(SYS_pidfd_send_signal, pidfd.get(), signal, nullptr, 0);
}

bool wait_readable(const Fd& fd, Deadline deadline) {
  pollfd wanted{.fd = fd.get(), .events = POLLIN, .revents = 0};
  while (true) {
    const auto left = std::chrono::ceil<Milliseconds>(deadline - Clock::now()).count();
    const int ready = ::poll(&wanted, 1, static_cast<int>(std::clamp<long>(left, 0, 60'000)));
    if (ready > 0) return true;
    if (left <= 0) return false;
  }
}

}  // namespace paddock
