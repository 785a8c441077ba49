#pragma once

#include "frontends/mcp/toolset.h"

namespace paddock::mcp {

// Serves on standard input and output, until the input ends.
Task<> serve_stdio(Toolset toolset, Invoker invoke, std::string sandbox);

}  // namespace paddock::mcp
