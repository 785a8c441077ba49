#pragma once

// One build of a template: its steps run in a sandbox, which is then saved as an image.

#include "frontends/e2b/session.h"
#include "frontends/e2b/settings.h"
#include "frontends/e2b/uploads.h"

namespace paddock::e2b {

struct BuildStep {
  std::string type;
  Strings args;
  std::string files_hash;
  Uploads::File files;

  static void describe(Fields<BuildStep>& fields) {
    fields.required("type", &BuildStep::type).one_of({"COPY", "RUN", "ENV", "WORKDIR", "USER"});
    fields.optional("args", &BuildStep::args).max_bytes(mib);
    fields.optional("filesHash", &BuildStep::files_hash);
  }
};

struct BuildRecipe {
  std::string from_image;
  std::string from_template;
  std::vector<BuildStep> steps;
  std::string start_command;
  std::string ready_command;

  static void describe(Fields<BuildRecipe>& fields) {
    fields.optional("fromImage", &BuildRecipe::from_image).max_bytes(200);
    fields.optional("fromTemplate", &BuildRecipe::from_template).max_bytes(300);
    fields.optional("steps", &BuildRecipe::steps);
    fields.optional("startCmd", &BuildRecipe::start_command).max_bytes(16 * kib);
    fields.optional("readyCmd", &BuildRecipe::ready_command).max_bytes(16 * kib);
  }
};

enum class BuildStatus : std::uint8_t { waiting, building, ready, error };

constexpr auto enum_names(BuildStatus /*value*/) {
  return std::to_array<std::string_view>({"waiting", "building", "ready", "error"});
}

struct TemplateBuild {
  Caller caller;
  std::string name;
  Strings tags;
  TemplateSettings settings;  // With its id and its size.
  BuildStatus status = BuildStatus::waiting;
  std::string step;  // "base", a number from 1, or "finalize".
  std::string failure;
  json::array log;
  std::int64_t log_bytes = 0;
  Deadline kept_until = never;

  void say(std::string_view level, std::string_view message);
};

// Leaves the build ready or failed.
Task<> run_build(const Services& services, std::shared_ptr<TemplateBuild> build,
                 BuildRecipe recipe);

}  // namespace paddock::e2b
