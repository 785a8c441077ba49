#pragma once

// Child processes. The parent builds a plan, and the child only performs it.

#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <variant>
#include <vector>

#include "base/clock.h"
#include "base/fd.h"
#include "base/result.h"
#include "base/text.h"

namespace paddock {

// The null-terminated array that execve takes. It points into `strings`.
std::vector<char*> c_strings(const Strings& strings);

namespace step {

struct NewSession {};
// The child is killed when the thread that started it ends.
struct DieWithParent {};
struct Unshare {
  int namespaces;
};
// Joins namespaces of the process behind a pidfd.
struct Enter {
  int pidfd;
  int namespaces;
};
struct Mount {
  std::string source;
  std::string target;
  std::string type;
  unsigned long flags = 0;
  std::string options;
};
// Attaches a mount that open_tree has made.
struct AttachMount {
  int mount;
  std::string target;
};

struct Write {
  std::string path;
  std::string text;
};

}  // namespace step

using Step = std::variant<step::NewSession, step::DieWithParent, step::Unshare, step::Enter,
                          step::Mount, step::AttachMount, step::Write>;

struct Command {
  Strings argv;  // A program without a slash is looked for in the system's folders.
  Strings environment = {"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"};
  std::vector<Step> setup;
  std::vector<int> inherited;  // Become its descriptors 3, 4 and so on.
  int input = -1;              // Its standard input, which is otherwise empty.
  int cgroup = -1;             // A cgroup v2 folder to be born in.
  bool own_pid_namespace = false;
  std::stop_token stop;  // Makes `run_command` kill it.
  int ignored_signal = 0;
  int worst_status = 0;  // The highest that `run_command` takes for success.
};

// This process's environment, for a child that should share it.
Strings current_environment();

// `fallback` if the variable is unset or empty.
std::string environment_variable(const char* name, std::string_view fallback = {});

// The path of a program in the system's folders. The caller's PATH is not trusted: we are root.
Result<std::string> find_program(const std::string& name);

// The path of the running program.
std::string own_program();
std::string program_beside_ours(std::string_view name);

class Child {
 public:
  // Standard error goes to `output` too, unless it has a place of its own. Fails unless the program
  // was really started.
  static Result<Child> start(const Command& command, int output, int errors = -1);

  // For a process that another has started for us. Its end has no status.
  Child(pid_t id, Fd pidfd) : id_(id), pidfd_(std::move(pidfd)) {}
  Child(Child&&) = default;
  Child& operator=(Child&&) = delete;
  // Kills and reaps a child that was neither waited for nor detached.
  ~Child();

  // The exit code, or 128 plus the signal.
  int wait();
  void kill() const;

  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] const Fd& pidfd() const { return pidfd_; }
  // Lets the child run on, and gives its pidfd.
  Fd detach() { return std::move(pidfd_); }

 private:
  pid_t id_;
  Fd pidfd_;
};

// Performs the steps, which must make a mount namespace, on a thread of their own. Gives that.
Result<Fd> make_mount_namespace(const std::vector<Step>& steps);

using LineSink = std::function<void(std::string_view)>;

// Blocks until the command has ended and its output is closed. A failure quotes the last of it.
Result<> run_command(const Command& command, Clock::duration limit, const LineSink& on_line = {});

// Blocks. The standard output of a command that succeeds, if it is within `max_bytes`.
std::optional<std::string> output_of(const Command& command, std::size_t max_bytes);

Fd open_pidfd(pid_t pid);
void send_signal(const Fd& pidfd, int signal);
// Blocks until the descriptor is readable, which for a pidfd means that the process has ended.
bool wait_readable(const Fd& fd, Deadline deadline);

}  // namespace paddock
