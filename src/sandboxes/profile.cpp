#include "sandboxes/profile.h"

#include <fmt/core.h>

#include <array>
#include <set>

#include "base/ids.h"

namespace paddock {

Profiles built_in_profiles() {
  Profile least{.description = "Python with the usual libraries for data and documents.",
                .image = "data",
                .idle_timeout = 30min};
  least.limits.cpu_millis = 1000;
  least.limits.memory_bytes = gb;
  return {{default_profile, {.description = "Git, a C compiler, Python and Node."}},
          {"python-default", least},
          {"python-data",
           {.description = "The same as python-default, with room for more data.",
            .image = "data",
            .idle_timeout = 30min}},
          {"browser-python",
           {.description = "The same as python-data, with Chromium.",
            .image = "browser",
            .idle_timeout = 30min}}};
}

const Profile& profile_of(const Profiles& profiles, const std::string& name) {
  static const Profile removed{.egress = {.public_by_default = false},
                               .identities = std::vector<std::string>(),
                               .secret_policy = {{SecretPhase::template_seed, {}},
                                                 {SecretPhase::package_install, {}},
                                                 {SecretPhase::mcp_cold_start, {}},
                                                 {SecretPhase::agent_turn, {}},
                                                 {SecretPhase::sidecar_internal, {}}},
                               .commands = CommandPolicy::strict_command,
                               .shell = false,
                               .managed = {}};
  const auto found = profiles.find(name);
  return found != profiles.end() ? found->second : removed;
}

Result<> check_name(std::string_view name) {
  // A leading dash would read as an option on a command line.
  if (!name.empty() && name.size() <= 63 && !name.starts_with('-') &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos) {
    return {};
  }
  return Error{Code::invalid_argument, quote(name) + " is not a valid name",
               "Use 1 to 63 lowercase letters, digits and dashes, and do not begin with a dash."};
}

Result<> check_services(const std::vector<Service>& services) {
  std::set<std::string> names;
  for (const auto& service : services) {
    if (auto valid = check_name(service.name); !valid) return valid.error().during("a service");
    if (trim(service.command).empty() || !names.insert(service.name).second || names.size() > 32) {
      return Error{Code::invalid_argument, "the service " + service.name + " is not valid",
                   "Give up to 32, each with a command and a name of its own."};
    }
  }
  return {};
}

std::string random_name() {
  static const Names animals = split(
      "alpaca bison burro camel colt donkey filly foal goat heifer lamb llama mule pony yak zebra",
      ' ');
  const std::string suffix = random_text(6);
  return fmt::format("{}-{}", animals[suffix[0] % animals.size()], suffix.substr(1));
}

}  // namespace paddock
