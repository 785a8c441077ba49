#pragma once

#include "base/enums.h"

namespace paddock {

// When a secret travels.
enum class SecretPhase : std::uint8_t {
  template_seed,
  package_install,
  mcp_cold_start,
  agent_turn,
  sidecar_internal
};

constexpr auto enum_names(SecretPhase /*value*/) {
  return std::to_array<std::string_view>(
      {"template-seed", "package-install", "mcp-cold-start", "agent-turn", "sidecar-internal"});
}

// By which way it travels.
enum class SecretMode : std::uint8_t {
  forbidden,
  process_env,
  temp_file,
  standard_input,
  git_askpass,
  package_config,
  proxy,
  host_exec
};

constexpr auto enum_names(SecretMode /*value*/) {
  return std::to_array<std::string_view>({"forbidden", "process-env", "temp-file", "stdin",
                                          "git-askpass", "package-config", "proxy", "host-exec"});
}

// A profile's rows: for a phase, all the modes that it allows. A phase without a row has the
// default.
using SecretPolicy = std::map<SecretPhase, std::vector<SecretMode>>;

}  // namespace paddock
