#pragma once

#include "egress/dialler.h"
#include "features/auth/sign_in.h"
#include "features/web/fetch.h"
#include "features/web/search.h"
#include "hosts/local/host_folder.h"
#include "net/url.h"
#include "sandboxes/profile.h"

namespace paddock {

struct TlsFiles {
  std::string certificate;
  std::string key;
};

struct Settings {
  HostPort listen{"127.0.0.1", 7723};
  std::optional<Origin> public_url;
  std::string share_domain;
  std::string log_format = "text";
  std::optional<TlsFiles> tls;
  std::vector<IpRange> trusted_proxies;
  std::optional<UpstreamProxy> upstream_proxy;
  Resolvers resolvers;
  OidcSettings oidc;
  std::int64_t rate_millionths = 0;
  EgressPolicy connections_egress;
  EgressPolicy webhooks_egress;
  SearchSettings search;
  FetchSettings fetch;
  LocalHostSettings host;
  std::int64_t pool_size = 2;
  Milliseconds history_retention = 30 * 24h;
  std::int64_t activity_bytes = 512 * mib;
  std::map<std::string, WorkspaceDefaults> workspaces;
  Profiles profiles = built_in_profiles();
};

// `file` is only for messages, which name it with the line.
Result<Settings> parse_settings(std::string_view text, const std::string& file);

struct SettingsFile {
  std::string name;
  std::string text;
};

// Reads `file`, or without one $PADDOCK_CONFIG, or /etc/paddock/paddock.toml if that exists.
Result<SettingsFile> read_settings_file(std::string file);
Result<Settings> load_settings(std::string file);

// The settings as they were understood, without the values of variables.
json::object describe_settings(const Settings& settings);

Result<HostPort> parse_listen(std::string_view text);

}  // namespace paddock
