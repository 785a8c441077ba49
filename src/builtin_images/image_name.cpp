#include "builtin_images/image_name.h"

#include "builtin_images/recipes.h"

namespace paddock {

std::string_view without_latest(std::string_view name) {
  constexpr std::string_view tag = ":latest";
  return name.ends_with(tag) ? name.substr(0, name.size() - tag.size()) : name;
}

Result<std::string> image_name(std::string_view name) {
  name = without_latest(name);
  const auto plain = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto allowed = [&](char c) {
    return plain(c) || std::string_view("._-:/@").find(c) != std::string_view::npos;
  };
  if (name.empty() || name.size() > 200 || !plain(name[0]) || !std::ranges::all_of(name, allowed) ||
      name.starts_with("img_")) {
    return Error{Code::invalid_argument, quote(name) + " is not a valid name for an image",
                 "Use up to 200 letters, digits and the signs . _ - : / @, as in tools:2."};
  }
  if (const Recipe* recipe = find_recipe(name); recipe != nullptr && !recipe->is_public_name) {
    return Error{Code::conflict, quote(name) + " is a built-in image", "Choose another name."};
  }
  return std::string(name);
}

}  // namespace paddock
