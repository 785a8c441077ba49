#pragma once

#include "cli/subcommand.h"

namespace paddock::cli {

// Prints the variables that point E2B's SDKs at the gateway, as lines for a shell.
Task<Result<int>> set_up_e2b(ParsedArgs args);

}  // namespace paddock::cli
