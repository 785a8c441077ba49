#pragma once

#include "mcp/toolset.h"

namespace paddock::mcp {

Toolset sandbox_toolset();

}  // namespace paddock::mcp
