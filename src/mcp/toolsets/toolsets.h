#pragma once

#include "mcp/toolset.h"

namespace paddock::mcp {

Toolset sandbox_toolset();
Toolset env_toolset();

}  // namespace paddock::mcp
