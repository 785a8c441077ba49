#pragma once

#include <array>
#include <map>

#include "base/process.h"
#include "base/text.h"

// When, and by which way, a secret may travel. Pure.
namespace paddock {

namespace phase {
inline constexpr auto template_seed = "template-seed";
inline constexpr auto package_install = "package-install";
inline constexpr auto mcp_cold_start = "mcp-cold-start";
inline constexpr auto agent_turn = "agent-turn";
inline constexpr auto sidecar_internal = "sidecar-internal";
}  // namespace phase

Names phase_names();
Names mode_names();

// A profile's rows: for a phase, all the modes that it allows. A phase without a row has the
// default.
using SecretPolicy = std::map<std::string, Strings, std::less<>>;

// The decision table. Every delivery is asked here.
Result<> judge_delivery(const SecretPolicy& policy, std::string_view phase, std::string_view mode);

// A secret's host is NAME, *.NAME or an address, with a :PORT unless that is 443.
Result<std::string> normal_secret_host(std::string_view text);
bool is_secret_host(const Strings& hosts, std::string_view host, std::uint16_t port);

// The name of a provider's key or a git token, which is managed even if the vault lacks it.
bool is_well_known_secret(std::string_view name);

}  // namespace paddock
