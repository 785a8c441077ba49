#pragma once

#include <map>

#include "api/sandbox_types.h"
#include "api/secret_policy.h"
#include "api/sizes.h"
#include "egress/policy.h"
#include "hosts/host.h"
#include "os/process.h"

namespace paddock {
inline constexpr auto local_host = "local";

struct Hook {
  std::string command;
  Strings secrets;    // NAME or NAME:MODE.
  bool host = false;  // As root, without the profile's workdir, user and wrapper.

  static void describe(Fields<Hook>& fields) {
    fields.required("command", &Hook::command);
    fields.optional("secrets", &Hook::secrets);
    fields.optional("host", &Hook::host);
  }
};

// A program that gets secrets without being asked, if the workspace has them.
struct ManagedCommand {
  Strings secrets;
  SecretPhase phase = SecretPhase::agent_turn;
};

// Checks the names and the number.
Result<> check_services(const std::vector<Service>& services);

// What becomes of a shell line that runs a managed command.
enum class CommandPolicy : std::uint8_t { advisory, redirect_known, strict_command };

constexpr auto enum_names(CommandPolicy /*value*/) {
  return std::to_array<std::string_view>({"advisory", "redirect-known", "strict-command"});
}

// A kind of sandbox, as an administrator defined it.
struct Profile {
  std::string description;
  std::string image = "base";
  std::string size = "small";
  Limits limits = *limits_of_size("small");
  std::string host = "local";
  StringMap env;
  Limits most = highest_limits;  // What a caller may ask for in place of `limits`.
  EgressPolicy egress;
  std::vector<EgressRule> may_allow;  // What a person may add to one sandbox's rules.
  bool containers = false;
  std::vector<Mount> volumes;
  Milliseconds idle_timeout = 10min;  // Zero means never.
  // Where, as whom and how all work is done.
  std::string workdir;
  std::string user;
  std::string wrapper;
  std::vector<Hook> on_create;
  std::vector<Hook> on_start;
  std::vector<Hook> on_stop;
  Milliseconds on_stop_timeout = 1min;  // For all of those together.
  std::vector<Service> services;
  // Whether sandboxes begin as a template, in which those have run. By default only some built-in
  // images do, and only without any.
  std::optional<bool> start_ready;
  // The audiences of its ID tokens. Without it, a caller may ask for any and its programs for none.
  std::optional<std::vector<std::string>> identities;
  SecretPolicy secret_policy;
  CommandPolicy commands = CommandPolicy::advisory;
  bool shell = true;
  std::map<std::string, ManagedCommand, std::less<>> managed{
      {"git", {{"GIT_TOKEN:git-askpass", "GITHUB_TOKEN:git-askpass", "GITLAB_TOKEN:git-askpass"}}},
      {"npm", {{"NPM_TOKEN:package-config"}, SecretPhase::package_install}},
      {"pip", {{"PIP_TOKEN:package-config"}, SecretPhase::package_install}}};
};

using Profiles = std::map<std::string, Profile, std::less<>>;

Profiles built_in_profiles();

// What a new sandbox of a workspace has, unless its creator says.
struct WorkspaceDefaults {
  bool browser = false;
  bool desktop = false;
};

// For a sandbox that exists. Its profile is read afresh, so a stricter one reaches it, and one that
// was removed closes its network and runs nothing.
const Profile& profile_of(const Profiles& profiles, const std::string& name);

// 1 to 63 lowercase letters, digits and dashes: what fits in a host name.
Result<> check_name(std::string_view name);
std::string random_name();

}  // namespace paddock
