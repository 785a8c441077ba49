#pragma once

#include "accounts/accounts.h"
#include "dispatch/dispatcher.h"
#include "features/auth/sign_in.h"
#include "features/identity/identity.h"
#include "features/links/links.h"
#include "features/oauth/oauth_server.h"
#include "features/shares/shares.h"
#include "frontends/e2b/server.h"
#include "frontends/mcp/http_transport.h"
#include "frontends/rest/server.h"
#include "server/metrics.h"

namespace paddock {

// Refuses a Host or an Origin that is not loopback or one of `names`. A web page can point its own
// name at our address, but it cannot make the browser send ours.
Result<> check_host_and_origin(const http::Headers& headers, const std::vector<std::string>& names);

// Where a request was sent to, and from. Only a trusted proxy's word on that is taken.
Forwarded forwarded_of(const http::Headers& headers, const std::optional<IpAddress>& peer,
                       bool secure, const std::vector<IpRange>& trusted_proxies);

// What answers requests.
struct HttpServices {
  const Dispatcher& dispatcher;
  Accounts& accounts;
  const Signer& signer;
  Sandboxes& sandboxes;
  Shares& shares;
  Links& links;
  Identity& identity;
  SignIn& sign_in;
  OAuthServer& oauth;
  const GatewayMetrics& metrics;
  e2b::Server& e2b;
};

// Every HTTP request from outside: routed by its host name, checked, identified, and handed on.
class HttpRouter {
 public:
  HttpRouter(HttpServices services, std::vector<std::string> names,
             std::vector<IpRange> trusted_proxies)
      : services_(services),
        names_(std::move(names)),
        trusted_proxies_(std::move(trusted_proxies)) {}

  Task<> handle(http::Exchange& exchange);

 private:
  Task<> serve_own(http::Exchange& exchange, Forwarded forwarded);
  Task<> serve_signed(http::Exchange& exchange, const std::string& token);
  Task<> serve_keyed(http::Exchange& exchange, const Forwarded& forwarded);
  Task<> serve_metrics(http::Exchange& exchange, const Caller& caller) const;
  Task<> serve_operator(http::Exchange& exchange);
  Task<> serve_key_set(http::Exchange& exchange);

  HttpServices services_;
  std::vector<std::string> names_;
  std::vector<IpRange> trusted_proxies_;
  mcp::HttpTransport mcp_;
  rest::Server rest_;
};

}  // namespace paddock
