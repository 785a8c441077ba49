#include "server/settings.h"

#include "api/caller.h"
#include "base/files.h"
#include "features/secrets/leases.h"
#include "os/process.h"
#include "server/profile_settings.h"
#include "server/settings_readers.h"

namespace paddock {
namespace {

constexpr auto default_file = "/etc/paddock/paddock.toml";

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
  table.each_text("domains", [&](const std::string& text) -> Result<> {
    const std::string_view typed = trim(text);
    const auto domain = normal_host_name(typed.substr(typed.starts_with('@') ? 1 : 0));
    if (!domain)
      return Error{Code::invalid_argument, quote(text) + " is not a domain",
                   R"(Write it like "example.com".)"};
    oidc.domains.push_back(*domain);
    return {};
  });
  table.finish();
  if (oidc.issuer.empty() || oidc.client_id.empty())
    table.check(Error{Code::invalid_argument, "the provider is not described",
                      "Give issuer and client_id."});
  if (oidc.workspace.empty() && !oidc.domains.empty())
    table.check(Error{Code::invalid_argument, "domains says who is added to a workspace",
                      "Give workspace too."});
  if (!oidc.workspace.empty() && oidc.domains.empty())
    table.check(Error{
        Code::invalid_argument,
        "workspace without domains would let in anyone who has an account at the provider",
        R"(Add domains = ["example.com"], or leave workspace out and add people with `paddock user add`.)"});
}

void read_settings(SettingsTable& root, Settings& settings) {
  root.table("gateway", [&](SettingsTable& table) { read_gateway(table, settings); });
  root.table("pool",
             [&](SettingsTable& table) { table.number("size", 1, 0, 256, settings.pool_size); });
  root.table("host", [&](SettingsTable& table) {
    table.text("region", settings.host.region);
    table.choice("storage", {"auto", "btrfs", "copy"}, settings.host.storage);
    table.size("memory_reserve", 0, highest_limits.memory_bytes, settings.host.memory_reserve);
    table.size("memory_limit", 2 * lowest_limits.memory_bytes, highest_limits.memory_bytes,
               settings.host.memory_limit);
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
  root.table("webhooks", [&](SettingsTable& table) {
    table.table("egress",
                [&](SettingsTable& egress) { read_egress(egress, settings.webhooks_egress); });
  });
  root.table("history", [&](SettingsTable& table) {
    table.size("activity_size", mib, 1024 * gib, settings.activity_bytes);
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
  json::object profiles;
  for (const auto& [name, profile] : settings.profiles) profiles[name] = describe_profile(profile);
  return {{"listen", settings.listen.text()},
          {"public_url", settings.public_url ? settings.public_url->text() : ""},
          {"share_domain", settings.share_domain},
          {"tls", settings.tls.has_value()},
          {"trusted_proxies", settings.trusted_proxies.size()},
          {"history_retention_ms", settings.history_retention.count()},
          {"activity_bytes", settings.activity_bytes},
          {"pool_size", settings.pool_size},
          {"oidc", settings.oidc.issuer},
          {"rate_millionths", settings.rate_millionths},
          {"upstream_proxy", settings.upstream_proxy ? settings.upstream_proxy->place.text() : ""},
          {"search", settings.search.provider},
          {"confirm", texts_of(settings.fetch.confirm)},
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
