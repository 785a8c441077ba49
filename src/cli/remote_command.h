#pragma once

#include <stop_token>

#include "cli/connect.h"
#include "cli/subcommand.h"

namespace paddock::cli {

// Our own failure, told apart from the command's exit code as docker and env do.
inline constexpr int own_failure = 125;

// Catches the first termination signal, so that a command can clean up. A second ends the process.
class Interruption {
 public:
  Interruption();
  [[nodiscard]] std::stop_token token() const { return state_->stop.get_token(); }
  // 128 plus the signal.
  [[nodiscard]] int exit_code() const { return state_->exit_code; }

 private:
  struct State {
    std::stop_source stop;
    int exit_code = 0;
  };
  static Task<> watch(std::shared_ptr<State> state);

  std::shared_ptr<State> state_ = std::make_shared<State>();
};

// The arguments of sandbox_exec for a command line. One word is taken as a line for the shell;
// several are a program and its arguments.
Result<json::object> exec_arguments(const ParsedArgs& args);

// Runs a command with our standard streams as its own, and gives its exit code.
Task<Result<int>> run_attached(ParsedArgs args, ClientPtr client, json::object arguments,
                               Interruption interruption);

}  // namespace paddock::cli
