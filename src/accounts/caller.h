#pragma once

#include <array>
#include <cstdint>
#include <string>

namespace paddock {

// Each scope includes those before it.
enum class Scope : std::uint8_t { read_only, sandboxes, full, admin };

inline constexpr std::array<std::string_view, 4> scope_names{"read-only", "sandboxes", "full",
                                                             "admin"};

inline std::string_view scope_name(Scope scope) {
  return scope_names.at(static_cast<std::size_t>(scope));
}

inline constexpr auto default_workspace = "default";

// Who is asking. It comes from the connection, never from the request's content.
struct Caller {
  std::string workspace;
  std::string person;
  Scope scope = Scope::read_only;
  std::string key;  // Its id, if one was used.

  bool operator==(const Caller&) const = default;
};

}  // namespace paddock
