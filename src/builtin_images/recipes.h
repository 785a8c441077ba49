#pragma once

#include <span>

#include "base/fields.h"

namespace paddock {

enum class Distribution : std::uint8_t { debian, ubuntu };

// What is worth doing once for all sandboxes of an image.
enum class Preparation : std::uint8_t { none, python_kernel, pandas };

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
  Preparation preparation = Preparation::none;
  StringMap files;  // By name. They lie beside the script of an image that is no layer.
};

// Null if there is none.
const Recipe* find_recipe(std::string_view name);
Names recipe_names();
Preparation preparation_of(std::string_view name);

// All that a built-in image's commands start with. Empty for any other name.
StringMap built_in_environment(std::string_view name);

// It has a Docker Engine, Compose and the CLI for dev containers.
inline constexpr auto docker_image = "docker";

// Those that stand for E2B's own templates. They have the variable, and E2B's user.
inline constexpr auto e2b_base_image = "e2b-base";
inline constexpr auto e2b_interpreter_image = "e2b-code-interpreter";
inline constexpr auto e2b_desktop_image = "e2b-desktop";
inline constexpr auto e2b_variable = "E2B_SANDBOX";
// A script that gives any image that user.
std::string_view e2b_user_script();

// An image has a browser, or a desktop, if it has the variable.
inline constexpr auto browser_variable = "AGENT_BROWSER_SOCKET_DIR";
inline constexpr auto desktop_variable = "PADDOCK_DESKTOP";  // The command that starts it.
inline constexpr std::int64_t desktop_port = 6080;

}  // namespace paddock
