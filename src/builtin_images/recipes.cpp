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
constexpr auto provider_source =
#include "embedded/images/base/randomness/provider.c.inc"
    ;
constexpr auto openssl_settings =
#include "embedded/images/base/randomness/openssl.cnf.inc"
    ;
constexpr auto node_source =
#include "embedded/images/base/randomness/node.cpp.inc"
    ;
constexpr auto node_script =
#include "embedded/images/base/randomness/uncached.cjs.inc"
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
constexpr auto chromium_script =
#include "embedded/images/chromium-authorities.sh.inc"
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

constexpr std::string_view e2b_base_script =
#include "embedded/images/e2b-base/customize.sh.inc"
    ;
constexpr std::string_view e2b_interpreter_packages =
#include "embedded/images/e2b-code-interpreter/packages.inc"
    ;
constexpr std::string_view e2b_desktop_packages =
#include "embedded/images/e2b-desktop/packages.inc"
    ;
constexpr std::string_view e2b_desktop_script =
#include "embedded/images/e2b-desktop/customize.sh.inc"
    ;

std::span<const Recipe> recipes() {
  static const StringMap usual{
      {"PATH", default_search_path}, {"LANG", "C.UTF-8"}, {"DEBIAN_FRONTEND", "noninteractive"}};
  static const StringMap base_files{{"provider.c", provider_source},
                                    {"openssl.cnf", openssl_settings},
                                    {"node.cpp", node_source},
                                    {"uncached.cjs", node_script}};
  static const std::string whole_browser_script = std::string(browser_script) + chromium_script;
  static const std::string whole_e2b_desktop_script =
      std::string(e2b_desktop_script) + chromium_script;
  static const std::vector<Recipe> all{
      {.name = "base",
       .packages = base_packages,
       .customize = base_script,
       .environment = usual,
       .files = base_files},
      {.name = "data",
       .below = "base",
       .packages = data_packages,
       .customize = data_script,
       .preparation = Preparation::pandas},
      {.name = "browser",
       .below = "data",
       .packages = browser_packages,
       .customize = whole_browser_script,
       .environment = {{browser_variable, "/dev/shm/agent-browser"},
                       {"AGENT_BROWSER_EXECUTABLE_PATH", "/usr/local/bin/paddock-chromium"},
                       {"AGENT_BROWSER_SCREENSHOT_DIR", "/workspace"},
                       {"AGENT_BROWSER_IDLE_TIMEOUT_MS", "0"},
                       {"AGENT_BROWSER_NO_VERSION_CHECK", "1"}},
       .preparation = Preparation::pandas},
      {.name = "desktop",
       .below = "browser",
       .packages = desktop_packages,
       .customize = desktop_script,
       .environment = {{desktop_variable, "paddock-desktop"}, {"DISPLAY", ":0"}},
       .preparation = Preparation::pandas},
      {.name = docker_image,
       .below = "base",
       .packages = docker_packages,
       .customize = docker_script,
       .is_public_name = true},
      {.name = e2b_base_image,
       .below = "base",
       .customize = e2b_base_script,
       .environment = {{e2b_variable, "true"}}},
      {.name = e2b_interpreter_image,
       .below = "data",
       .packages = e2b_interpreter_packages,
       .customize = e2b_base_script,
       .environment = {{e2b_variable, "true"}},
       .preparation = Preparation::python_kernel},
      {.name = e2b_desktop_image,
       .below = e2b_base_image,
       .packages = e2b_desktop_packages,
       .customize = whole_e2b_desktop_script},
      {.name = "ubuntu",
       .packages = base_packages,
       .customize = base_script,
       .environment = usual,
       .distribution = Distribution::ubuntu,
       .is_public_name = true,
       .files = base_files},
  };
  return all;
}

}  // namespace

const Recipe* find_recipe(std::string_view name) {
  const auto found = std::ranges::find(recipes(), name, &Recipe::name);
  return found == recipes().end() ? nullptr : &*found;
}

Preparation preparation_of(std::string_view name) {
  const Recipe* recipe = find_recipe(name);
  return recipe == nullptr ? Preparation::none : recipe->preparation;
}

std::string_view e2b_user_script() { return e2b_base_script; }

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
