#pragma once

#include "accounts/signer.h"
#include "base/ids.h"
#include "egress/oauth.h"
#include "features/auth/invitations.h"
#include "features/auth/oidc_claims.h"
#include "features/secrets/leases.h"
#include "net/http_server.h"

namespace paddock {

// The routes below /auth, which turn a sign-in at the company's provider, or an invitation to the
// console, into a key.
//
// The code that is worth a key goes only to the console or the browser's own machine, and only one
// who knows the verifier can redeem it. So a link that someone else began is of no use to them.
class SignIn {
 public:
  SignIn(std::string url, Accounts& accounts, Invitations& invitations, Audit& audit,
         const Signer& signer, Leases& leases, WebClient& web, OidcSettings settings)
      : url_(std::move(url)),
        accounts_(accounts),
        invitations_(invitations),
        audit_(audit),
        signer_(signer),
        leases_(leases),
        web_(web),
        settings_(std::move(settings)) {}

  Task<> serve(http::Exchange& exchange);

  // The person's name in each workspace that they can sign in to. It is never empty.
  [[nodiscard]] Result<StringMap> places_of(const SignedIn& person) const;
  // Without a workspace, to their only one. From then on they are known there by their account.
  Task<Result<Caller>> admit(SignedIn person, std::string workspace);

 private:
  Task<Result<oauth::Issuer>> issuer();
  Task<Result<http::Response>> begin(Target target);
  Task<Result<http::Response>> finish(Target target);
  Task<Result<SignedIn>> identify(Target target, std::string nonce);
  [[nodiscard]] Result<Caller> place_of(const SignedIn& person, const std::string& workspace) const;
  Task<Result<http::Response>> redeem(http::Exchange& exchange);
  Task<Result<http::Response>> redeem_invitation(http::Exchange& exchange);
  Task<http::Response> welcome(Caller who, std::string key);
  [[nodiscard]] std::string verifier_for(const std::string& nonce) const;

  std::string url_;  // Where clients reach the gateway.
  Accounts& accounts_;
  Invitations& invitations_;
  Audit& audit_;
  const Signer& signer_;
  Leases& leases_;
  WebClient& web_;
  OidcSettings settings_;
  std::string pepper_ = random_text(52);
  oauth::Issuer issuer_;
  Deadline issuer_due_;
  Semaphore discovering_;
  std::map<std::string, Deadline> redeemed_;
};

}  // namespace paddock
