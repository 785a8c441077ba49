#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>

#include "base/result.h"

namespace paddock {

// Each scope includes those before it.
enum class Scope : std::uint8_t { read_only, sandboxes, full, admin };

inline constexpr std::array<std::string_view, 4> scope_names{"read-only", "sandboxes", "full",
                                                             "admin"};

inline std::string_view scope_name(Scope scope) {
  return scope_names.at(static_cast<std::size_t>(scope));
}

// A name from a newer release reads as the least.
inline Scope scope_named(std::string_view name) {
  const auto* found = std::ranges::find(scope_names, name);
  return found == scope_names.end() ? Scope::read_only
                                    : static_cast<Scope>(found - scope_names.begin());
}

inline constexpr auto default_workspace = "default";

// Who is asking. It comes from the connection, never from the request's content.
struct Caller {
  std::string workspace;
  std::string person;
  Scope scope = Scope::read_only;
  std::string key;  // Its id, if one was used.

  bool operator==(const Caller&) const = default;

  // `audience` is the one person whom a thing is for, or empty for all of its workspace.
  [[nodiscard]] bool reaches(const std::string& its_workspace, const std::string& audience) const {
    return its_workspace == workspace &&
           (audience.empty() || audience == person || scope == Scope::admin);
  }
};

inline Result<> expect_gateway_admin(const Caller& caller) {
  if (caller.scope == Scope::admin && caller.workspace == default_workspace) return {};
  return Error{Code::denied, "that concerns the whole gateway",
               "Ask an administrator of the workspace default."};
}

}  // namespace paddock
