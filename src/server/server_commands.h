#pragma once

#include "cli/subcommand.h"

namespace paddock::cli {

// The commands that run or administer a gateway or an operator on this machine.
std::vector<Subcommand> server_commands();

Task<Result<int>> doctor_command(ParsedArgs args);
Task<Result<int>> operator_command(ParsedArgs args);

}  // namespace paddock::cli
