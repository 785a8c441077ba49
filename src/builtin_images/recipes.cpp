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
constexpr std::string_view docker_packages =
#include "embedded/images/docker/packages.inc"
    ;
constexpr std::string_view docker_script =
#include "embedded/images/docker/customize.sh.inc"
    ;

std::span<const Recipe> recipes() {
  static const StringMap usual{
      {"PATH", default_search_path}, {"LANG", "C.UTF-8"}, {"DEBIAN_FRONTEND", "noninteractive"}};
  static const std::vector<Recipe> all{
      {"base", "", base_packages, base_script, usual},
      {"data", "base", data_packages, data_script, {}},
      {"browser",
       "data",
       browser_packages,
       browser_script,
       {{browser_variable, "/dev/shm/agent-browser"},
        {"AGENT_BROWSER_EXECUTABLE_PATH", "/usr/local/bin/paddock-chromium"},
        {"AGENT_BROWSER_SCREENSHOT_DIR", "/workspace"},
        {"AGENT_BROWSER_IDLE_TIMEOUT_MS", "0"},
        {"AGENT_BROWSER_NO_VERSION_CHECK", "1"}}},
      {"desktop",
       "browser",
       desktop_packages,
       desktop_script,
       {{desktop_variable, "paddock-desktop"}, {"DISPLAY", ":0"}}},
      {docker_image, "base", docker_packages, docker_script, {}, Distribution::debian, true},
      {"ubuntu", "", base_packages, base_script, usual, Distribution::ubuntu, true},
  };
  return all;
}

}  // namespace

const Recipe* find_recipe(std::string_view name) {
  const auto found = std::ranges::find(recipes(), name, &Recipe::name);
  return found == recipes().end() ? nullptr : &*found;
}

Names recipe_names() {
  Names names;
  for (const auto& recipe : recipes()) names.push_back(recipe.name);
  return names;
}

StringMap built_in_environment(std::string_view name) {
  StringMap variables;
  for (const Recipe* layer = find_recipe(name); layer != nullptr; layer = find_recipe(layer->below))
    variables.insert(layer->environment.begin(), layer->environment.end());
  return variables;
}

}  // namespace paddock
