#include "sandboxes/profile.h"

#include <fmt/core.h>

#include <array>
#include <set>

#include "base/ids.h"

namespace paddock {
namespace {

struct Size {
  std::string_view name;
  std::int64_t cpus;
  std::int64_t memory_bytes;
};

constexpr std::array<Size, 8> sizes{{
    {"small", 2, 4 * gb},
    {"default", 4, 8 * gb},
    {"medium", 4, 8 * gb},
    {"large", 8, 16 * gb},
    {"xlarge", 16, 32 * gb},
    {"planning", 1, 2 * gib},
    {"development", 2, 4 * gib},
    {"development-large", 4, 8 * gib},
}};

}  // namespace

Names size_names() {
  Names names;
  for (const auto& size : sizes) names.push_back(size.name);
  return names;
}

Result<Limits> limits_of_size(std::string_view name) {
  for (const auto& size : sizes) {
    if (size.name == lowercase(name))
      return Limits{size.cpus * 1000, size.memory_bytes, 20 * gb, 4096};
  }
  return Error{Code::invalid_argument, "there is no size " + quote(name),
               suggest(name, size_names())};
}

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
                               .secret_policy = {{"template-seed", {}},
                                                 {"package-install", {}},
                                                 {"mcp-cold-start", {}},
                                                 {"agent-turn", {}},
                                                 {"sidecar-internal", {}}},
                               .commands = "strict-command",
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

void Service::describe(Fields<Service>& fields) {
  fields.optional("name", &Service::name);
  fields.required("command", &Service::command).max_bytes(16 * kib);
  fields.optional("port", &Service::port).range(3, 65'535);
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

Result<> check_environment(const StringMap& variables) {
  using namespace std::string_view_literals;
  constexpr std::size_t max_variable_bytes = 128'000;  // The kernel takes 128 KiB.
  for (const auto& [name, value] : variables) {
    // The value may be a secret, so no message repeats it.
    if (name.empty() || name.find_first_of("=\0"sv) != std::string::npos) {
      return Error{Code::invalid_argument,
                   quote(name.substr(0, name.find('='))) + " is not a variable's name",
                   "A name is not empty and holds no equals sign."};
    }
    if (value.find('\0') != std::string::npos || name.size() + value.size() > max_variable_bytes) {
      return Error{Code::invalid_argument,
                   "the variable " + quote(name) + " holds a NUL byte or is over 128 KB",
                   "Pass it in a file, or on stdin."};
    }
  }
  return {};
}

}  // namespace paddock
