#pragma once

#include "api/common_arguments.h"
#include "api/operation.h"
#include "base/units.h"

namespace paddock {

inline constexpr std::int64_t default_token_seconds = 600;

inline constexpr std::int64_t max_token_seconds = 3600;

}  // namespace paddock

namespace paddock::api {

struct MintToken : InSandbox {
  static constexpr OperationInfo info{
      .name = "sandbox_token",
      .summary =
          "Mint a short-lived OIDC ID token that proves a sandbox's identity to one audience.",
      .route = "POST /v1/sandboxes/{sandbox}/token",
      .effect = Effect::adds};
  std::string audience;
  std::int64_t ttl_seconds = default_token_seconds;

  struct Reply {
    std::string token;
    std::string issuer;
    std::string subject;
    std::string expires_at;

    static void describe(Fields<Reply>& fields) {
      fields.required("token", &Reply::token, "A JWT, signed with RS256.").sensitive();
      fields.required("issuer", &Reply::issuer, "Where verifiers find the keys.");
      fields.required("subject", &Reply::subject, "The sandbox's id.");
      fields.required("expires_at", &Reply::expires_at, "In RFC 3339.");
    }
  };

  static void describe(Fields<MintToken>& fields) {
    InSandbox::describe(fields);
    fields.required("audience", &MintToken::audience, "The service that it is for.").max_bytes(kib);
    fields.optional("ttl_seconds", &MintToken::ttl_seconds, "How long it is valid. Default 600.")
        .range(1, max_token_seconds);
  }
};

struct RotateKey {
  static constexpr OperationInfo info{
      .name = "identity_rotate",
      .summary = "Sign ID tokens with a new key from now on. Live tokens stay valid.",
      .route = "POST /v1/identity/rotate",
      .effect = Effect::adds,
      .scope = Scope::admin};

  struct Reply {
    std::string kid;

    static void describe(Fields<Reply>& fields) {
      fields.required("kid", &Reply::kid, "The new key's id.");
    }
  };

  static void describe(Fields<RotateKey>& /*fields*/) {}
};

using IdentityOperations = OperationList<MintToken, RotateKey>;

}  // namespace paddock::api
