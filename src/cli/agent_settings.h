#pragma once

// Adds our server to an agent's settings, and leaves every other byte as it is. One that is there
// already under our name stays too, since its owner may have given it options.

#include "base/json.h"
#include "os/process.h"

namespace paddock::cli {

// Into the member `list` of a JSON file, which may have comments. `text` may be empty.
Result<std::string> with_json_server(std::string text, std::string_view list,
                                     const json::object& server);

// For Codex's TOML.
Result<std::string> with_toml_server(std::string text, const json::object& server);

}  // namespace paddock::cli
