#pragma once

// What an OpenID provider's claims say of a person. Pure.

#include "base/json.h"
#include "os/process.h"

namespace paddock {

struct OidcSettings {
  std::string issuer;  // Empty if there is none.
  std::string client_id;
  std::string secret;  // Its name in the default workspace's vault.
  std::string claim = "email";
  std::string workspace;  // Where a person of `domains` who is not yet known is added.
  Strings domains;

  [[nodiscard]] bool needs_email() const { return claim == "email" || !domains.empty(); }
};

struct SignedIn {
  std::string issuer;
  std::string subject;
  std::string name;
  bool in_domains = false;
};

// Completes an ID token's claims from what the userinfo endpoint told. `claim` gives the name.
void add_user_info(json::object& claims, const json::value& told, const std::string& claim);

Result<SignedIn> person_in(const json::value& claims, const OidcSettings& settings);

}  // namespace paddock
