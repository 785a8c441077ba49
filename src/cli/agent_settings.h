#pragma once

// Adds our server to an agent's settings, and leaves every other byte as it is. One that is there
// already under our name stays too, since its owner may have given it options.

#include "base/json.h"
#include "os/process.h"

namespace paddock::cli {

// For a JSON file with "mcpServers". `text` may be empty.
Result<std::string> with_json_server(std::string text, const Strings& command);
// For Codex's TOML.
Result<std::string> with_toml_server(std::string text, const Strings& command);

}  // namespace paddock::cli
