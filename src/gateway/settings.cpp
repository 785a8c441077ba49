#include "gateway/settings.h"

#include <fmt/core.h>

#include "accounts/caller.h"
#include "base/files.h"
#include "base/process.h"
#include "gateway/settings_table.h"
#include "operations/arguments.h"
#include "secrets/leases.h"

namespace paddock {
namespace {

constexpr auto default_file = "/etc/paddock/paddock.toml";

// A reader that stores what `parse` makes of the text.
template <class Target, class Parse>
SettingsTable::TextReader into(Target& target, Parse parse) {
  return [&target, parse](const std::string& text) -> Result<> {
    auto value = parse(trim(text));
    if (!value) return value.error();
    if constexpr (requires { target.push_back(*value); }) {
      target.push_back(std::move(*value));
    } else {
      target = std::move(*value);
    }
    return {};
  };
}

// `none` is the word for zero.
Result<Milliseconds> parse_span(std::string_view none, std::string_view text) {
  if (lowercase(text) == none) return 0ms;
  const auto milliseconds = parse_duration(text);
  if (!milliseconds) return milliseconds.error();
  const Milliseconds timeout(*milliseconds);
  if (timeout >= 1s && timeout <= 366 * 24h) return timeout;
  return Error{Code::invalid_argument, "the value is out of range",
               fmt::format(R"(Use one from "1s" to "366d", or "{}".)", none)};
}

Result<std::string> parse_domain(std::string_view text) {
  if (text.starts_with("*.")) text.remove_prefix(2);
  const auto name = normal_host_name(text);
  if (name && !IpAddress::parse(*name)) return *name;
  return Error{Code::invalid_argument, quote(text) + " is not a domain",
               "Write it like shares.example.com. Scheme and port come from public_url."};
}

Result<IpRange> parse_range(std::string_view text) {
  if (const auto range = IpRange::parse(text)) return *range;
  return Error{Code::invalid_argument, quote(text) + " is not an address or a range",
               "Write it like 127.0.0.1 or 10.0.0.0/8."};
}

Result<std::string> parse_command(std::string_view text) {
  if (!text.empty() && text.size() <= 16 * kib && text.find('\0') == std::string_view::npos)
    return std::string(text);
  return Error{Code::invalid_argument, "it is empty, or over 16 KiB",
               "Put a long command in a script."};
}

SettingsTable::TextReader each_into(Strings& list) {
  return [&list](const std::string& text) -> Result<> {
    if (list.size() == 50) return Error{Code::invalid_argument, "there are over 50", "Join some."};
    return into(list, &parse_command)(text);
  };
}

void read_wishes(SettingsTable& table, Strings& secrets) {
  if (table.has("secrets")) secrets.clear();
  table.each_text("secrets", [&](const std::string& text) {
    secrets.push_back(text);
    const auto wishes = wishes_in(secrets);
    return wishes ? Result<>() : wishes.error();
  });
}

void read_command(SettingsTable& table, std::string& command) {
  table.text("command", into(command, &parse_command));
  table.finish();
  if (command.empty()) table.check(Error{Code::invalid_argument, "it has no command", "Give one."});
}

void read_hooks(SettingsTable& table, std::string_view key, std::vector<Hook>& hooks) {
  table.each_entry(
      key,
      [&](const std::string& text) {
        return into(hooks.emplace_back().command, &parse_command)(text);
      },
      [&](SettingsTable& entry) {
        read_wishes(entry, hooks.emplace_back().secrets);
        read_command(entry, hooks.back().command);
      });
  if (hooks.size() > 50)
    table.check(Error{Code::invalid_argument, "there are over 50 hooks of one kind", "Join some."});
}

void read_enforcement(SettingsTable& table, Profile& profile) {
  table.table("secret_policy", [&](SettingsTable& rows) {
    for (const auto phase : phase_names()) {
      Strings modes;
      rows.each_text(phase, [&](const std::string& text) -> Result<> {
        if (std::ranges::count(mode_names(), modes.emplace_back(lowercase(trim(text)))) > 0)
          return {};
        return Error{Code::invalid_argument, "there is no mode " + quote(text),
                     suggest(modes.back(), mode_names())};
      });
      if (rows.has(phase)) profile.secret_policy[std::string(phase)] = std::move(modes);
    }
  });
  table.choice("commands", {"advisory", "redirect-known", "strict-command"}, profile.commands);
  table.flag("shell", profile.shell);
  if (!profile.shell && profile.commands != "strict-command") {
    table.check(Error{Code::invalid_argument, "only a strict profile can drop the shell",
                      R"(Add commands = "strict-command".)"});
  }
  table.each_table("managed", [&](const std::string& name, SettingsTable& entry) {
    read_wishes(entry, profile.managed[name].secrets);
    entry.choice("phase", {phase::agent_turn, phase::package_install}, profile.managed[name].phase);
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

void read_gateway(SettingsTable& table, Settings& settings) {
  table.text("listen", into(settings.listen, &parse_listen));
  table.text("public_url", into(settings.public_url, &Origin::parse));
  table.text("share_domain", into(settings.share_domain, &parse_domain));
  table.choice("log_format", {"text", "json"}, settings.log_format);
  table.text("upstream_proxy", into(settings.upstream_proxy, &UpstreamProxy::parse));
  table.each_text("trusted_proxies", into(settings.trusted_proxies, &parse_range));
  table.table("tls", [&](SettingsTable& tls) {
    TlsFiles& files = settings.tls.emplace();
    tls.text("certificate", files.certificate);
    tls.text("key", files.key);
    tls.finish();
    if (files.certificate.empty() || files.key.empty())
      tls.check(Error{Code::invalid_argument, "a file is missing", "Give certificate and key."});
  });
}

void read_egress(SettingsTable& table, EgressPolicy& policy) {
  std::string fallback = "public";
  table.each_text("allow", into(policy.allow, &EgressRule::parse));
  table.each_text("deny", into(policy.deny, &EgressRule::parse));
  table.choice("default", {"public", "deny"}, fallback);
  policy.public_by_default = fallback == "public";
}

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
  table.table("egress", [&](SettingsTable& egress) { read_egress(egress, profile.egress); });
  table.text("idle_timeout", into(profile.idle_timeout, std::bind_front(&parse_span, "never")));
  table.text("host", [&](const std::string& text) {
    return check_name(profile.host = lowercase(trim(text)));
  });
  read_setup(table, profile);
  read_enforcement(table, profile);
}

void read_search(SettingsTable& table, SearchSettings& search) {
  table.choice("provider", {"searxng", "brave"}, search.provider);
  if (search.provider == "brave") search.url = Url::parse("https://api.search.brave.com").value();
  table.text("url", into(search.url, &Url::parse));
  table.text("secret", search.secret);
  table.number("per_turn", 1, 0, 1'000'000, search.per_turn);
  table.number("per_5_hours", 1, 0, 1'000'000, search.per_5_hours);
  table.number("per_week", 1, 0, 1'000'000, search.per_week);
  table.finish();
  if (search.provider.empty() || !search.url ||
      (search.provider == "brave") == search.secret.empty()) {
    table.check(Error{
        Code::invalid_argument, "the search is not described",
        R"(Give provider = "searxng" and its url, or provider = "brave" and the name of a secret.)"});
  }
}

void read_fetch(SettingsTable& table, FetchSettings& fetch) {
  if (table.has("egress")) fetch.egress = {};
  table.table("egress", [&](SettingsTable& egress) { read_egress(egress, fetch.egress); });
  table.each_text("confirm", into(fetch.confirm, &EgressRule::parse));
}

void read_oidc(SettingsTable& table, OidcSettings& oidc) {
  table.text("issuer", [&](const std::string& text) {
    const auto url = oauth::endpoint(oidc.issuer = trim(text));
    return url ? Result<>() : url.error();
  });
  table.text("client_id", oidc.client_id);
  table.text("secret", oidc.secret);
  table.text("claim", oidc.claim);
  table.text("workspace",
             [&](const std::string& text) { return check_name(oidc.workspace = text); });
  table.each_text("domains", each_into(oidc.domains));
  table.finish();
  if (oidc.issuer.empty() || oidc.client_id.empty())
    table.check(Error{Code::invalid_argument, "the provider is not described",
                      "Give issuer and client_id."});
  if (oidc.workspace.empty() && !oidc.domains.empty())
    table.check(Error{Code::invalid_argument, "domains says who is added to a workspace",
                      "Give workspace too."});
}

void read_settings(SettingsTable& root, Settings& settings) {
  root.table("gateway", [&](SettingsTable& table) { read_gateway(table, settings); });
  root.table("pool",
             [&](SettingsTable& table) { table.number("size", 1, 0, 256, settings.pool_size); });
  root.table("host", [&](SettingsTable& table) {
    table.text("region", settings.host.region);
    table.choice("storage", {"auto", "btrfs", "copy"}, settings.host.storage);
    table.size("memory_reserve", 0, highest_limits.memory_bytes, settings.host.memory_reserve);
    table.size("disk_reserve", 0, highest_limits.disk_bytes, settings.host.disk_reserve);
    table.size("storage_limit", 256 * mib, highest_limits.disk_bytes, settings.host.storage_limit);
  });
  root.table("oidc", [&](SettingsTable& table) { read_oidc(table, settings.oidc); });
  root.table("metering", [&](SettingsTable& table) {
    table.number("rate", 1'000'000, 0, 1'000'000'000'000, settings.rate_millionths);
  });
  root.table("connections", [&](SettingsTable& table) {
    table.table("egress",
                [&](SettingsTable& egress) { read_egress(egress, settings.connections_egress); });
  });
  root.table("history", [&](SettingsTable& table) {
    table.text("retention", into(settings.history_retention, std::bind_front(&parse_span, "none")));
  });
  root.each_table("workspaces", [&](const std::string& name, SettingsTable& table) {
    table.flag("browser", settings.workspaces[name].browser);
    table.flag("desktop", settings.workspaces[name].desktop);
    return check_name(name);
  });
  root.each_table("secrets", [&](const std::string& name, SettingsTable& table) {
    Resolver& resolver = settings.resolvers[name];
    table.each_text("hosts", into(resolver.hosts, &normal_secret_host));
    if (table.has("workspaces")) resolver.workspaces.clear();
    table.each_text("workspaces", [&](const std::string& text) {
      return check_name(resolver.workspaces.emplace_back(text));
    });
    read_command(table, resolver.command);
    return check_environment({{name, ""}});
  });
  root.each_table("profiles", [&](const std::string& name, SettingsTable& table) {
    read_profile(table, settings.profiles[name]);
    return check_name(name);
  });
  settings.fetch.egress = settings.profiles[default_profile].egress;
  root.table("web", [&](SettingsTable& web) {
    web.table("search", [&](SettingsTable& table) { read_search(table, settings.search); });
    web.table("fetch", [&](SettingsTable& table) { read_fetch(table, settings.fetch); });
  });
}

}  // namespace

Result<HostPort> parse_listen(std::string_view text) {
  auto place = HostPort::parse(text);
  if (place && place->host == "localhost") place->host = "127.0.0.1";
  if (place && place->port && IpAddress::parse(place->host)) return *place;
  return Error{Code::invalid_argument, quote(text) + " is not an address with a port",
               "Write it like 127.0.0.1:7723, or 0.0.0.0:7723 for every interface."};
}

Result<Settings> parse_settings(std::string_view text, const std::string& file) {
  Settings settings;
  if (auto read =
          read_toml(text, file, [&](SettingsTable& root) { read_settings(root, settings); });
      !read)
    return read.error();
  return settings;
}

json::object describe_settings(const Settings& settings) {
  const auto texts = [](const std::vector<EgressRule>& rules) {
    json::array list;
    for (const auto& rule : rules) list.emplace_back(rule.text);
    return list;
  };
  json::object profiles;
  for (const auto& [name, profile] : settings.profiles) {
    const Names variables = keys_of(profile.env);
    json::object policy;
    for (const auto& [phase, modes] : profile.secret_policy) policy[phase] = encode(modes);
    profiles[name] = {{"image", profile.image},
                      {"size", profile.size},
                      {"idle_timeout_ms", profile.idle_timeout.count()},
                      {"limits", encode(profile.limits)},
                      {"host", profile.host},
                      {"workdir", profile.workdir},
                      {"commands", profile.commands},
                      {"shell", profile.shell},
                      {"secret_policy", std::move(policy)},
                      {"user", profile.user},
                      {"wrapper", profile.wrapper},
                      {"on_create", encode(profile.on_create)},
                      {"on_start", encode(profile.on_start)},
                      {"services", encode(profile.services)},
                      {"identities", encode(profile.identities)},
                      {"env", json::array(variables.begin(), variables.end())},
                      {"egress",
                       {{"allow", texts(profile.egress.allow)},
                        {"deny", texts(profile.egress.deny)},
                        {"default", profile.egress.public_by_default ? "public" : "deny"}}}};
  }
  return {{"listen", settings.listen.text()},
          {"public_url", settings.public_url ? settings.public_url->text() : ""},
          {"share_domain", settings.share_domain},
          {"tls", settings.tls.has_value()},
          {"trusted_proxies", settings.trusted_proxies.size()},
          {"history_retention_ms", settings.history_retention.count()},
          {"pool_size", settings.pool_size},
          {"oidc", settings.oidc.issuer},
          {"rate_millionths", settings.rate_millionths},
          {"upstream_proxy", settings.upstream_proxy ? settings.upstream_proxy->place.text() : ""},
          {"search", settings.search.provider},
          {"confirm", texts(settings.fetch.confirm)},
          {"region", settings.host.region},
          {"storage", settings.host.storage},
          {"profiles", std::move(profiles)}};
}

Result<SettingsFile> read_settings_file(std::string file) {
  if (file.empty()) file = environment_variable("PADDOCK_CONFIG");
  if (file.empty() && !exists(default_file)) return SettingsFile{};
  if (file.empty()) file = default_file;

  const auto text = read_typed_file(file);
  if (!text) return text.error();
  return SettingsFile{file, *text};
}

Result<Settings> load_settings(std::string file) {
  const auto read = read_settings_file(std::move(file));
  return read ? parse_settings(read->text, read->name) : read.error();
}

}  // namespace paddock
