#include "frontends/e2b/settings.h"

#include "builtin_images/recipes.h"
#include "sandboxes/setup.h"

namespace paddock::e2b {

void SandboxSettings::describe(Fields<SandboxSettings>& fields) {
  TemplateSettings::describe(fields);
  fields.required("template_id", &SandboxSettings::template_id);
  fields.required("timeout_seconds", &SandboxSettings::timeout_seconds);
  fields.optional("auto_resume", &SandboxSettings::auto_resume);
  fields.optional("internet", &SandboxSettings::internet);
  fields.optional("public_traffic", &SandboxSettings::public_traffic);
  fields.optional("host_header", &SandboxSettings::host_header);
  fields.optional("https_ports", &SandboxSettings::https_ports);
}

TemplateSettings settings_of(const ImageRecord& image) {
  const auto found = image.labels.find(settings_key);
  if (found == image.labels.end()) return {};
  return decode_text<TemplateSettings>(found->second).value_or(TemplateSettings{});
}

std::optional<SandboxSettings> settings_of(const SandboxRecord& record) {
  const auto found = record.own.annotations.find(settings_key);
  if (found == record.own.annotations.end()) return std::nullopt;
  auto settings = decode_text<SandboxSettings>(found->second);
  return settings ? std::optional(std::move(*settings)) : std::nullopt;
}

std::string template_id_of(const SandboxRecord& record) {
  const auto settings = settings_of(record);
  return settings ? settings->template_id : record.image_name;
}

std::string Defaults::resolve(const std::string& path) const {
  if (path.empty()) return workdir.empty() ? "~" : workdir;
  if (!is_plain || path.starts_with('/') || path.starts_with('~')) return path;
  return workdir + "/" + path;
}

json::object Defaults::on_file(const SandboxRecord& record, const std::string& path,
                               const std::string& other_user) const {
  return {{"sandbox", record.id},
          {"path", resolve(path)},
          {"owner", other_user.empty() ? user : other_user}};
}

Defaults defaults_of(const Profiles& profiles, const SandboxRecord& record) {
  if (const auto settings = settings_of(record); settings && !settings->user.empty())
    return {settings->user, settings->workdir};
  const WorkContext context = work_context_of(profiles, record);
  if (context.user.empty() && record.image.environment.contains(e2b_variable))
    return {usual_user, context.workdir};
  return {context.user.empty() ? "root" : context.user,
          context.workdir.empty() ? wire::workspace_path : context.workdir, true};
}

}  // namespace paddock::e2b
