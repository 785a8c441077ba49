#include "frontends/e2b/template_names.h"

#include "builtin_images/recipes.h"
#include "frontends/e2b/responses.h"

namespace paddock::e2b {
namespace {

// To Paddock, NAME:latest is only another way to write NAME.
constexpr auto latest = "latest";
constexpr auto stored_latest = "latest_";

const StringMap& images_for_e2bs_templates() {
  static const StringMap all{{"base", e2b_base_image},
                             {"code-interpreter-v1", e2b_interpreter_image},
                             {"desktop", e2b_desktop_image}};
  return all;
}

TemplateName split_tag(std::string_view text) {
  const auto colon = text.find_last_of(":/");
  if (colon == std::string_view::npos || text[colon] == '/') return {std::string(text)};
  return {std::string(text.substr(0, colon)), std::string(text.substr(colon + 1))};
}

}  // namespace

TemplateName TemplateName::parse(std::string_view text, const std::string& workspace) {
  if (text.starts_with(workspace + "/")) text.remove_prefix(workspace.size() + 1);
  return split_tag(text);
}

TemplateName TemplateName::of_image(std::string_view image) {
  TemplateName name = split_tag(image);
  if (name.tag.empty()) name.tag = default_tag;
  if (name.tag == stored_latest) name.tag = latest;
  return name;
}

std::string TemplateName::image() const {
  if (tag.empty() || tag == default_tag) return name;
  return name + ":" + (tag == latest ? stored_latest : tag);
}

Result<std::string> tag_in(std::string_view text) {
  const std::string_view tag = text.substr(text.rfind(':') + 1);
  const auto in_tag = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '.' || c == '-' || c == '_';
  };
  if (!tag.empty() && !text.starts_with(':') && std::ranges::all_of(tag, in_tag))
    return std::string(tag);
  return Error{Code::invalid_argument, quote(text) + " is not a tag",
               "Use letters, digits, dots, dashes and underscores."};
}

std::vector<ImageRecord> images_of_template(const Session& session, const std::string& name) {
  auto images = session.services.sandboxes.images.list(session.caller);
  std::erase_if(images,
                [&](const auto& one) { return TemplateName::of_image(one.name).name != name; });
  return images;
}

Result<Template> find_template(const Session& session, const std::string& reference) {
  const Sandboxes& sandboxes = session.services.sandboxes;
  const TemplateName wanted = TemplateName::parse(reference, session.caller.workspace);
  for (const std::string& name : {wanted.image(), reference}) {
    if (const ImageRecord* own = sandboxes.images.find(session.caller, name))
      return Template{TemplateName::of_image(own->name).name, own->name, "", settings_of(*own)};
  }
  const std::string name = wanted.image();
  if (images_for_e2bs_templates().contains(name))
    return Template{name, images_for_e2bs_templates().at(name)};
  if (sandboxes.profiles.contains(name)) return Template{name, "", name};
  if (find_recipe(name) != nullptr) return Template{name, name};
  for (const ImageRecord& own : images_of_template(session, wanted.name)) {
    if (!wanted.tag.empty() && settings_of(own).build_id == wanted.tag)
      return Template{wanted.name, own.name, "", settings_of(own)};
  }
  if (name == "mcp-gateway" || name == "devcontainer")
    return not_offered("the template " + name, "Build a template of that name, or use another.");

  Names known = keys_of(images_for_e2bs_templates());
  const auto images = sandboxes.images.list(session.caller);
  for (const ImageRecord& own : images) known.emplace_back(own.name);
  return Error{Code::not_found, "template " + quote(reference) + " not found",
               suggest(reference, known)};
}

}  // namespace paddock::e2b
