#pragma once

#include <span>

#include "base/fields.h"

namespace paddock {

// How a built-in image is made. The texts come from the project's images/ folder.
struct Recipe {
  std::string_view name;
  std::string_view packages;
  std::string_view customize;
  StringMap environment;  // Besides that of the one before.
};

// Each is a layer on the one before it.
std::span<const Recipe> recipes();
Names recipe_names();

// All that a built-in image's commands start with. Empty for any other name.
StringMap built_in_environment(std::string_view name);

// An image has a browser, or a desktop, if it has the variable.
inline constexpr auto browser_variable = "AGENT_BROWSER_SOCKET_DIR";
inline constexpr auto desktop_variable = "PADDOCK_DESKTOP";  // The command that starts it.
inline constexpr std::int64_t desktop_port = 6080;

}  // namespace paddock
