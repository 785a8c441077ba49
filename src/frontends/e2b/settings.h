#pragma once

// What E2B knows of templates and sandboxes, and Paddock does not. It is kept as JSON, in a label
// of an image or an annotation of a sandbox.

#include "sandboxes/sandboxes.h"

namespace paddock::e2b {

inline constexpr auto settings_key = "e2b";
// The annotation of a sandbox that only serves a build or a volume. E2B's lists leave it out.
inline constexpr auto helper_key = "e2b.helper";

inline constexpr auto usual_user = "user";

struct TemplateSettings {
  std::string user;
  std::string workdir;  // Empty for the home of whoever acts.
  std::string start_command;
  std::string ready_command;
  // Of the template that those two were given for.
  std::string start_user;
  std::string start_workdir;
  std::optional<std::int64_t> cpus;
  std::optional<std::int64_t> memory_bytes;
  std::optional<std::int64_t> disk_gb;
  std::string build_id;
  std::string snapshot_of;  // The sbx_ id.

  template <class Settings>
  static void describe(Fields<Settings>& fields) {
    fields.optional("user", &TemplateSettings::user);
    fields.optional("workdir", &TemplateSettings::workdir);
    fields.optional("start_command", &TemplateSettings::start_command);
    fields.optional("ready_command", &TemplateSettings::ready_command);
    fields.optional("start_user", &TemplateSettings::start_user);
    fields.optional("start_workdir", &TemplateSettings::start_workdir);
    fields.optional("cpus", &TemplateSettings::cpus);
    fields.optional("memory_bytes", &TemplateSettings::memory_bytes);
    fields.optional("disk_gb", &TemplateSettings::disk_gb);
    fields.optional("build_id", &TemplateSettings::build_id);
    fields.optional("snapshot_of", &TemplateSettings::snapshot_of);
  }
};

struct SandboxSettings : TemplateSettings {
  std::string template_id;
  std::int64_t timeout_seconds = 0;  // As it was created.
  bool auto_resume = false;
  std::optional<bool> internet;
  std::optional<bool> public_traffic;
  std::string host_header;
  std::vector<std::int64_t> https_ports;

  static void describe(Fields<SandboxSettings>& fields);
};

TemplateSettings settings_of(const ImageRecord& image);
// Empty for a sandbox that was made in another way.
std::optional<SandboxSettings> settings_of(const SandboxRecord& record);
std::string template_id_of(const SandboxRecord& record);

// As whom and where a request acts if it does not say.
struct Defaults {
  std::string user;
  std::string workdir;
  // The image is none of E2B's. A relative path then starts at the workdir, as it does over MCP.
  bool is_plain = false;

  // What is still relative afterwards starts at a user's home.
  [[nodiscard]] std::string resolve(const std::string& path) const;
  // The arguments that name a file for that user, or for the default one.
  [[nodiscard]] json::object on_file(const SandboxRecord& record, const std::string& path,
                                     const std::string& other_user) const;
};

Defaults defaults_of(const Profiles& profiles, const SandboxRecord& record);

}  // namespace paddock::e2b
