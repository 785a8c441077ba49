#include "cli/recipe_file.h"

#include <filesystem>

#include "api/sizes.h"
#include "base/files.h"
#include "base/utf8.h"
#include "toml/settings_table.h"

namespace paddock::cli {
namespace {

void read_recipe(SettingsTable& table, ImageRecipe& recipe) {
  table.text("base", recipe.base);
  table.choice("size", size_names(), recipe.size);
  table.variables("env",
                  [&](const StringMap& values) { return check_environment(recipe.env = values); });
  std::string workdir;
  table.text("workdir", workdir);
  table.each_text("commands", [&](const std::string& command) {
    recipe.steps.push_back({command, workdir, recipe.env});
    return Result<>();
  });
}

// By what its first line is, so that any name will do.
bool is_toml(const std::string& file, std::string_view text) {
  text = without_byte_order_mark(text);
  for (auto line : split(text, '\n')) {
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (trim(line.substr(0, line.find('='))).find_first_of(" \t") == std::string_view::npos)
      return true;
    break;
  }
  return file.ends_with(".toml");
}

}  // namespace

Result<std::variant<ImageRecipe, Dockerfile>> load_recipe(std::string file) {
  if (std::error_code ignored; std::filesystem::is_directory(file, ignored)) {
    file += exists(file + "/Containerfile") ? "/Containerfile" : "/Dockerfile";
  }
  const auto text = read_typed_file(file);
  if (!text) return text.error();
  if (!is_toml(file, *text)) {
    if (valid_utf8_prefix(*text) < text->size())
      return Error{Code::invalid_argument, file + " is not UTF-8", "Save it as UTF-8."};
    return Dockerfile{file, *text};
  }
  ImageRecipe recipe{.base = "base"};
  if (auto read = read_toml(*text, file, [&](SettingsTable& table) { read_recipe(table, recipe); });
      !read)
    return read.error();
  return recipe;
}

}  // namespace paddock::cli
