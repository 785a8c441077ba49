#pragma once

#include "frontends/mcp/toolset.h"

namespace paddock::mcp {

Toolset sandbox_toolset();
Toolset env_toolset();
Toolset shipyard_toolset();
Toolset skills_toolset();
Toolset agent_toolset();
Toolset web_toolset();
enum class UsedBy : std::uint8_t { agent, sandbox };

// From inside a sandbox, the tools do not ask which one it is.
Toolset connections_toolset(UsedBy user);

// A `worded_tool` whose errors begin as Shipyard's do.
Tool shipyard_tool(std::string_view name, std::string_view title, std::string_view description,
                   std::string_view operation, std::vector<Parameter> offered, Wording wording,
                   json::object fixed = {});

}  // namespace paddock::mcp
