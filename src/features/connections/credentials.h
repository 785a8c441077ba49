#pragma once

#include <set>

#include "api/connections.h"
#include "egress/oauth.h"
#include "features/connections/config.h"
#include "features/secrets/leases.h"

namespace paddock {

// What it takes to renew an OAuth token.
struct Grant {
  std::string token_endpoint;
  std::string client_id;
  std::string client_secret;
  bool secret_in_body = false;
  std::string resource;
  std::string scope;
  std::string refresh_token;
  std::optional<std::int64_t> renew_unix_ms;

  static void describe(Fields<Grant>& fields);
  [[nodiscard]] oauth::Client client() const { return {client_id, client_secret, secret_in_body}; }
};

// The logins of connections. They lie in the vault, under names that no command can ask for.
class Credentials {
 public:
  Credentials(Vault& vault, Leases& leases, WebClient& web)
      : vault_(vault), leases_(leases), web_(web) {}

  // As `Remote::authorize`.
  Task<Result<http::Headers>> authorize(Caller caller, ConnectionConfig config,
                                        std::optional<http::Headers> refused, std::stop_token stop);
  [[nodiscard]] bool has(const Caller& caller, const ConnectionConfig& config) const;
  // It changes when one is removed that a session may have been opened with.
  [[nodiscard]] std::string fingerprint(const Caller& caller, const ConnectionConfig& config) const;
  [[nodiscard]] Grant grant_of(const Caller& caller, const ConnectionConfig& config) const;
  // All that the connection's server is sent for the caller, and so could repeat.
  [[nodiscard]] Strings values_for(const Caller& caller, const ConnectionConfig& config) const;
  // The connection's `secret`, for a request to `url`.
  Task<Result<std::string>> named_secret(Caller caller, std::string name, std::string url);

  Task<Result<>> save_token(Caller caller, ConnectionConfig config, std::string token);
  // `answer` is that of the token endpoint.
  Task<Result<>> save_grant(Caller caller, ConnectionConfig config, Grant grant,
                            json::value answer);
  // Of one person, or of all.
  Task<Result<>> forget(std::string workspace, std::string id, std::optional<std::string> person);

 private:
  // The vault's secret that stands in for a login. Empty if there is none.
  [[nodiscard]] std::string stand_in(const Caller& caller, const ConnectionConfig& config) const;
  Task<Result<>> renew(Caller caller, ConnectionConfig config, std::string old_token,
                       std::stop_token stop);

  Vault& vault_;
  Leases& leases_;
  WebClient& web_;
  std::set<std::string> renewing_;
  AsyncCondition renewed_;
};

Error not_signed_in(const ConnectionConfig& config, std::string cause);

}  // namespace paddock
