#include "server/profile_settings.h"

#include "api/caller.h"
#include "features/secrets/leases.h"
#include "os/process.h"
#include "sandboxes/volumes.h"
#include "sandboxes/workplace.h"
#include "server/settings_readers.h"

namespace paddock {
namespace {

void read_secret_requests(SettingsTable& table, Strings& secrets) {
  if (table.has("secrets")) secrets.clear();
  table.each_text("secrets", [&](const std::string& text) {
    secrets.push_back(text);
    const auto requests = parse_secret_requests(secrets);
    return requests ? Result<>() : requests.error();
  });
}

void read_hooks(SettingsTable& table, std::string_view key, std::vector<Hook>& hooks) {
  table.each_entry(
      key,
      [&](const std::string& text) {
        return into(hooks.emplace_back().command, &parse_command)(text);
      },
      [&](SettingsTable& entry) {
        read_secret_requests(entry, hooks.emplace_back().secrets);
        entry.flag("host", hooks.back().host);
        read_command(entry, hooks.back().command);
      });
  if (hooks.size() > 50)
    table.check(Error{Code::invalid_argument, "there are over 50 hooks of one kind", "Join some."});
}

void read_enforcement(SettingsTable& table, Profile& profile) {
  table.table("secret_policy", [&](SettingsTable& rows) {
    for (const auto phase : values_of<SecretPhase>()) {
      std::vector<SecretMode> modes;
      rows.each_text(name_of(phase), [&](const std::string& text) -> Result<> {
        const auto mode = parse_enum<SecretMode>("mode", lowercase(trim(text)));
        if (!mode) return mode.error();
        modes.push_back(*mode);
        return {};
      });
      if (rows.has(name_of(phase))) profile.secret_policy[phase] = std::move(modes);
    }
  });
  table.choice("commands", values_of<CommandPolicy>(), profile.commands);
  table.flag("shell", profile.shell);
  if (!profile.shell && profile.commands != CommandPolicy::strict_command) {
    table.check(Error{Code::invalid_argument, "only a strict profile can drop the shell",
                      R"(Add commands = "strict-command".)"});
  }
  table.each_table("managed", [&](const std::string& name, SettingsTable& entry) {
    read_secret_requests(entry, profile.managed[name].secrets);
    entry.choice("phase", {SecretPhase::agent_turn, SecretPhase::package_install},
                 profile.managed[name].phase);
    return Result<>();
  });
}

void read_setup(SettingsTable& table, Profile& profile) {
  table.text("workdir",
             into(profile.workdir, [](auto text) { return sandbox_path(std::string(text)); }));
  table.text("user", profile.user);
  table.text("wrapper", profile.wrapper);
  read_hooks(table, "on_create", profile.on_create);
  read_hooks(table, "on_start", profile.on_start);
  read_hooks(table, "on_stop", profile.on_stop);
  table.text("on_stop_timeout", [&](const std::string& text) -> Result<> {
    const auto span = parse_duration(trim(text));
    if (!span) return span.error();
    profile.on_stop_timeout = Milliseconds(*span);
    if (profile.on_stop_timeout >= 1s && profile.on_stop_timeout <= 1h) return {};
    return Error{Code::invalid_argument, quote(text) + " is out of range", "Give 1s to 1h."};
  });
  table.each_table("services", [&](const std::string& name, SettingsTable& entry) {
    Service& service = profile.services.emplace_back(Service{name});
    entry.text("command", into(service.command, &parse_command));
    std::int64_t port = 0;
    entry.number("port", 1, 3, 65'535, port);
    if (port != 0) service.port = port;
    entry.finish();
    return check_services(profile.services);
  });
  Strings audiences;
  table.each_text("identities", each_into(audiences));
  if (table.has("identities")) profile.identities = std::move(audiences);
}

}  // namespace

void read_profile(SettingsTable& table, Profile& profile) {
  table.text("description", profile.description);
  table.text("image", profile.image);
  table.choice("size", size_names(), profile.size);
  if (table.has("size")) profile.limits = limits_of_size(profile.size).value_or(profile.limits);

  constexpr Limits low = lowest_limits;
  constexpr Limits high = highest_limits;
  table.number("cpus", 1000, low.cpu_millis, high.cpu_millis, profile.limits.cpu_millis);
  table.size("memory", low.memory_bytes, high.memory_bytes, profile.limits.memory_bytes);
  table.size("disk", low.disk_bytes, high.disk_bytes, profile.limits.disk_bytes);
  table.number("processes", 1, low.processes, high.processes, profile.limits.processes);

  table.variables("env",
                  [&](const StringMap& values) { return check_environment(profile.env = values); });
  table.number("max_cpus", 1000, profile.limits.cpu_millis, high.cpu_millis,
               profile.most.cpu_millis);
  table.size("max_memory", profile.limits.memory_bytes, high.memory_bytes,
             profile.most.memory_bytes);
  table.size("max_disk", profile.limits.disk_bytes, high.disk_bytes, profile.most.disk_bytes);
  table.table("egress", [&](SettingsTable& egress) {
    read_egress(egress, profile.egress);
    egress.each_text("may_allow", into(profile.may_allow, &EgressRule::parse));
  });
  table.flag("containers", profile.containers);
  table.flag("start_ready", profile.start_ready);
  table.each_text("volumes", [&](const std::string& text) {
    const auto mount = Mount::parse(text);
    return mount ? check_volume_name(profile.volumes.emplace_back(*mount).source) : mount.error();
  });
  table.text("idle_timeout", into(profile.idle_timeout, std::bind_front(&parse_span, "never")));
  table.text("host", [&](const std::string& text) {
    return check_name(profile.host = lowercase(trim(text)));
  });
  read_setup(table, profile);
  read_enforcement(table, profile);
}

json::object describe_profile(const Profile& profile) {
  const Names variables = keys_of(profile.env);
  json::object policy;
  for (const auto& [phase, modes] : profile.secret_policy) policy[name_of(phase)] = encode(modes);
  return {{"image", profile.image},
          {"size", profile.size},
          {"idle_timeout_ms", profile.idle_timeout.count()},
          {"limits", encode(profile.limits)},
          {"most", encode(profile.most)},
          {"containers", profile.containers},
          {"start_ready", profile.start_ready ? json::value(*profile.start_ready) : json::value()},
          {"volumes", encode(profile.volumes)},
          {"host", profile.host},
          {"workdir", profile.workdir},
          {"commands", name_of(profile.commands)},
          {"shell", profile.shell},
          {"secret_policy", std::move(policy)},
          {"user", profile.user},
          {"wrapper", profile.wrapper},
          {"on_create", encode(profile.on_create)},
          {"on_start", encode(profile.on_start)},
          {"on_stop", encode(profile.on_stop)},
          {"on_stop_timeout_ms", profile.on_stop_timeout.count()},
          {"services", encode(profile.services)},
          {"identities", encode(profile.identities)},
          {"env", json::array(variables.begin(), variables.end())},
          {"egress",
           {{"allow", texts_of(profile.egress.allow)},
            {"deny", texts_of(profile.egress.deny)},
            {"may_allow", texts_of(profile.may_allow)},
            {"default", profile.egress.public_by_default ? "public" : "deny"}}}};
}

}  // namespace paddock
