#pragma once

// The agents that `paddock setup` knows, and how each wants a server described.

#include "base/json.h"
#include "base/text.h"

namespace paddock::cli {

struct AgentEntry {
  std::string file;
  std::string list;  // The member of a JSON file that has the servers. Empty for Codex's TOML.
  json::object server;
};

// The agent runs `command`, unless there is a `url`. It then signs in there with OAuth.
Result<AgentEntry> entry_for(const std::string& agent, Strings command, const std::string& url);

}  // namespace paddock::cli
