#pragma once

#include <span>

#include "base/fields.h"

namespace paddock {

enum class Distribution : std::uint8_t { debian, ubuntu };

// How a built-in image is made. The texts come from the project's images/ folder.

struct Recipe {
  std::string_view name;
  // The image that it is a layer on. Empty if it begins with `distribution`.
  std::string_view below;
  std::string_view packages;
  std::string_view customize;
  StringMap environment;  // Besides that of the one below.
  Distribution distribution = Distribution::debian;
  // Registries have an image of this name too. A workspace may pull that one, which then hides
  // this, and in a Dockerfile the name means that one.
  bool is_public_name = false;
  // It has pandas, which is worth importing once for all its sandboxes.
  bool starts_ready = false;
  StringMap files;  // By name. They lie beside the script of an image that is no layer.
};

// Null if there is none.
const Recipe* find_recipe(std::string_view name);
Names recipe_names();

// All that a built-in image's commands start with. Empty for any other name.
StringMap built_in_environment(std::string_view name);

// It has a Docker Engine, Compose and the CLI for dev containers.
inline constexpr auto docker_image = "docker";

// An image has a browser, or a desktop, if it has the variable.
inline constexpr auto browser_variable = "AGENT_BROWSER_SOCKET_DIR";
inline constexpr auto desktop_variable = "PADDOCK_DESKTOP";  // The command that starts it.
inline constexpr std::int64_t desktop_port = 6080;

}  // namespace paddock
