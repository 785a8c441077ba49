#include "builtin_images/recipes.h"

#include "builtin_images/image.h"

namespace paddock {
namespace {

constexpr std::string_view base_packages =
#include "embedded/images/base/packages.inc"
    ;
constexpr std::string_view base_script =
#include "embedded/images/base/customize.sh.inc"
    ;
constexpr std::string_view data_packages =
#include "embedded/images/data/packages.inc"
    ;
constexpr std::string_view data_script =
#include "embedded/images/data/customize.sh.inc"
    ;
constexpr std::string_view browser_packages =
#include "embedded/images/browser/packages.inc"
    ;
constexpr std::string_view browser_script =
#include "embedded/images/browser/customize.sh.inc"
    ;
constexpr std::string_view desktop_packages =
#include "embedded/images/desktop/packages.inc"
    ;
constexpr std::string_view desktop_script =
#include "embedded/images/desktop/customize.sh.inc"
    ;

}  // namespace

std::span<const Recipe> recipes() {
  static const std::vector<Recipe> all{
      {"base",
       base_packages,
       base_script,
       {{"PATH", default_search_path}, {"LANG", "C.UTF-8"}, {"DEBIAN_FRONTEND", "noninteractive"}}},
      {"data", data_packages, data_script, {}},
      {"browser",
       browser_packages,
       browser_script,
       {{browser_variable, "/dev/shm/agent-browser"},
        {"AGENT_BROWSER_EXECUTABLE_PATH", "/usr/local/bin/paddock-chromium"},
        {"AGENT_BROWSER_SCREENSHOT_DIR", "/workspace"},
        {"AGENT_BROWSER_IDLE_TIMEOUT_MS", "0"},
        {"AGENT_BROWSER_NO_VERSION_CHECK", "1"}}},
      {"desktop",
       desktop_packages,
       desktop_script,
       {{desktop_variable, "paddock-desktop"}, {"DISPLAY", ":0"}}},
  };
  return all;
}

Names recipe_names() {
  Names names;
  for (const auto& recipe : recipes()) names.push_back(recipe.name);
  return names;
}

StringMap built_in_environment(std::string_view name) {
  StringMap variables;
  for (const auto& recipe : recipes()) {
    variables.insert(recipe.environment.begin(), recipe.environment.end());
    if (recipe.name == name) return variables;
  }
  return {};
}

}  // namespace paddock
