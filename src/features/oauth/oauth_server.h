#pragma once

#include "dispatch/dispatcher.h"
#include "features/oauth/clients.h"
#include "features/oauth/grants.h"
#include "features/shares/shares.h"

namespace paddock {

// The gateway as the OAuth authorization server for its own route /mcp.
class OAuthServer {
 public:
  // Without a public URL, the issuer is whichever of the gateway's names a request was sent to.
  OAuthServer(std::optional<Origin> public_url, const Accounts& accounts, OAuthClients& clients,
              Grants& grants)
      : public_url_(std::move(public_url)),
        accounts_(accounts),
        clients_(clients),
        grants_(grants) {}

  // Whether it is for the metadata, or for a route below /oauth.
  static bool takes(const Target& target);
  Task<> serve(http::Exchange& exchange, Forwarded forwarded);

  // For a request to /mcp, which may have an access token in place of a key.
  [[nodiscard]] Result<Caller> identify(const http::Exchange& exchange,
                                        const Forwarded& forwarded) const;
  // Tells the client where to get one.
  [[nodiscard]] http::Response challenge(const http::Exchange& exchange, const Forwarded& forwarded,
                                         const Error& error) const;

 private:
  [[nodiscard]] std::string issuer_for(const Forwarded& forwarded) const;
  Task<http::Response> authorize(std::string issuer, Target query, std::string from);
  Task<http::Response> register_client(std::string body, std::string from);
  Task<http::Response> token(std::string issuer, Target form);

  std::optional<Origin> public_url_;
  const Accounts& accounts_;
  OAuthClients& clients_;
  Grants& grants_;
};

void register_oauth_handlers(Dispatcher& dispatcher, Grants& grants);

}  // namespace paddock
