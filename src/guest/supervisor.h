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
};

// What a supervisor writes to `reports`: first an errno (0 once the program runs), then the exit
// code. It closes the pipe when the last descendant has ended.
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

// Zero if it is not known.
pid_t program_of(pid_t supervisor);

// Kills the program alone, while it runs.
void kill_program(pid_t supervisor);

// Kills every process below the supervisor, which lives on to report.
void kill_descendants(pid_t supervisor);

}  // namespace paddock::guest
