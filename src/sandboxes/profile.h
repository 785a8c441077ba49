#pragma once

#include <map>

#include "base/process.h"
#include "egress/policy.h"
#include "hosts/host.h"

namespace paddock {

inline constexpr auto default_profile = "default";
inline constexpr auto local_host = "local";

Names size_names();
// Takes any letter case. The disk and process limits are the same for every size.
Result<Limits> limits_of_size(std::string_view name);

// A server that is started at each boot, and again whenever it ends.
struct Service {
  std::string name;
  std::string command;
  std::optional<std::int64_t> port;

  static void describe(Fields<Service>& fields);
};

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
  std::string phase = "agent-turn";
};

// Checks the names and the number.
Result<> check_services(const std::vector<Service>& services);

// A kind of sandbox, as an administrator defined it.
struct Profile {
  std::string description;
  std::string image = "base";
  std::string size = "small";
  Limits limits = *limits_of_size("small");
  std::string host = "local";
  StringMap env;
  EgressPolicy egress;
  Milliseconds idle_timeout = 10min;  // Zero means never.
  // Where, as whom and how all work is done.
  std::string workdir;
  std::string user;
  std::string wrapper;
  std::vector<Hook> on_create;
  std::vector<Hook> on_start;
  std::vector<Service> services;
  // The audiences of its ID tokens. Without it, a caller may ask for any and its programs for none.
  std::optional<std::vector<std::string>> identities;
  std::map<std::string, Strings, std::less<>> secret_policy;
  std::string commands = "advisory";
  bool shell = true;
  std::map<std::string, ManagedCommand, std::less<>> managed{
      {"git", {{"GIT_TOKEN:git-askpass", "GITHUB_TOKEN:git-askpass", "GITLAB_TOKEN:git-askpass"}}},
      {"npm", {{"NPM_TOKEN:package-config"}, "package-install"}},
      {"pip", {{"PIP_TOKEN:package-config"}, "package-install"}}};
};

using Profiles = std::map<std::string, Profile, std::less<>>;

Profiles built_in_profiles();

// A workspace's named set of variables and secrets.
struct Environment {
  std::string name;
  StringMap env;
  Strings secrets;

  template <class Record = Environment>
  static void describe(Fields<Record>& fields) {
    fields.required("name", &Environment::name, "Lowercase letters, digits and dashes.");
    fields.optional("env", &Environment::env, "Variables for all that runs in the sandbox.")
        .max_bytes(64 * kib);
    fields.optional("secrets", &Environment::secrets, "Leased to each command: NAME or NAME:MODE.")
        .max_bytes(4 * kib);
  }
};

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

// Whether a process can be given these variables.
Result<> check_environment(const StringMap& variables);

}  // namespace paddock
