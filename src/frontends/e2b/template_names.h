#pragma once

// A template is an image. The image of its default tag has its name, and any other is NAME:TAG.

#include "frontends/e2b/session.h"
#include "frontends/e2b/settings.h"

namespace paddock::e2b {

inline constexpr auto default_tag = "default";

struct TemplateName {
  std::string name;
  std::string tag;  // Empty if none was given.

  // From NAME or NAME:TAG, which may follow the workspace and a slash.
  static TemplateName parse(std::string_view text, const std::string& workspace);
  static TemplateName of_image(std::string_view image);
  [[nodiscard]] std::string image() const;
};

// From TAG or NAME:TAG.
Result<std::string> tag_in(std::string_view text);

// What a sandbox is created from.
struct Template {
  std::string id;
  std::string image;
  std::string profile;  // In place of an image.
  TemplateSettings settings;
};

// The workspace's own image comes first, then E2B's own templates, profiles and built-in images.
Result<Template> find_template(const Session& session, const std::string& reference);
// One for each of its tags.
std::vector<ImageRecord> images_of_template(const Session& session, const std::string& name);

}  // namespace paddock::e2b
