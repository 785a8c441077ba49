#pragma once

// Each job runs below a process of its own, which is a subreaper. Whatever the job starts stays
// its descendant, through double forks and new sessions, and can be found and killed.

#include "os/passwd.h"
#include "os/process.h"
#include "wire/guest_protocol.h"

namespace paddock::guest {

// Which of its streams are a socket, whose other end is `Supervised::input`.
enum class Attachment : std::uint8_t { none, input, input_and_output };

struct Program {
  Strings argv;
  Strings environment;
  Fd cwd;
  std::optional<wire::TerminalSize> terminal;
  Attachment attachment = Attachment::none;
  std::optional<Account> account;
  bool has_input = true;  // Or else it reads /dev/null, which programs tell from an empty pipe.
};

// What a supervisor writes to `reports`: first the program's pid or a negated errno, then its exit
// code or a negated signal. It closes the pipe when the last descendant has ended.
using SupervisorReport = std::int32_t;

struct Supervised {
  pid_t supervisor = 0;
  Fd input;
  Fd out;
  Fd err;
  Fd reports;
};

// The caller must have one thread, and ignore SIGCHLD.
Result<Supervised> start_supervised(const Program& program);

void resize_terminal(int terminal, wire::TerminalSize size);

// Kills every process below the supervisor, which lives on to report.
void kill_descendants(pid_t supervisor);

}  // namespace paddock::guest
