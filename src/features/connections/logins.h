#pragma once

#include "features/connections/credentials.h"

namespace paddock {

// OAuth sign-ins to connections. The browser comes back to the caller, who passes the answer on: so
// nobody can have another person finish a sign-in of theirs.
class Logins {
 public:
  Logins(Credentials& credentials, WebClient& web) : credentials_(credentials), web_(web) {}

  // Without `redirect_uri` it is by device code.
  Task<Result<LoginStart>> begin(Caller caller, ConnectionConfig config, std::string redirect_uri);
  Task<Result<>> finish(Caller caller, ConnectionConfig config, LoginAnswer answer,
                        std::stop_token stop);
  // As `Remote::explain`. The scopes that a server misses are asked for at the next sign-in.
  Error explain(const ConnectionConfig& config, int status, std::string_view challenge);

 private:
  struct Pending {
    Caller caller;
    std::string config;
    oauth::Issuer issuer;
    Grant grant;
    Form redemption;
    std::optional<std::chrono::seconds> poll_interval;
    Deadline expires = after(15min);
  };

  Task<Result<std::string>> challenge_of(ConnectionConfig config);
  Task<Result<Pending>> discover(Caller caller, ConnectionConfig config);
  Task<Result<>> register_client(Pending& pending, ConnectionConfig config,
                                 std::string redirect_uri);
  Task<Result<LoginStart>> begin_device(Pending& pending, Form form);

  Credentials& credentials_;
  WebClient& web_;
  std::map<std::string, Pending> pending_;
  StringMap missed_scopes_;
};

// A parameter of a WWW-Authenticate header. Empty if it has none.
std::string challenge_parameter(std::string_view challenge, std::string_view name);

}  // namespace paddock
