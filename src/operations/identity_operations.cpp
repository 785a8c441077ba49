#include <fmt/format.h>

#include "operations/catalog.h"
#include "operations/services.h"

namespace paddock {
namespace {

// Any process in a sandbox can ask from inside, so that needs the profile's word.
Result<> judge_audience(const Call& call, const SandboxRecord& record,
                        const std::string& audience) {
  const auto& listed = profile_of(call.sandboxes.profiles, record.profile).identities;
  if (!listed && !call.from_inside) return {};
  const Strings allowed = listed.value_or(Strings());
  if (std::ranges::count(allowed, audience) > 0) return {};
  return Error{
      Code::denied,
      fmt::format("the profile {} has no identity for {}", record.profile, quote(audience)),
      allowed.empty() ? "An administrator can add the audience to its identities."
                      : suggest(audience, Names(allowed.begin(), allowed.end()))};
}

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
      fields.required("token", &Reply::token, "A JWT, signed with RS256.");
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

  static Task<Result<Reply>> run(Call& call, MintToken args) {
    const auto sandbox = call.sandboxes.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& record = (*sandbox)->record;
    Identity& identity = call.services.identity;
    if (auto allowed = judge_audience(call, record, args.audience); !allowed)
      co_return allowed.error();
    const auto token = co_await identity.mint(record, args.audience, args.ttl_seconds);
    if (!token) co_return token.error();
    co_return Reply{token->text, identity.issuer(), record.id, format_time(token->expires_unix_ms)};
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

  static Task<Result<Reply>> run(Call& call, RotateKey /*args*/) {
    if (auto may = expect_gateway_admin(call.caller); !may) co_return may.error();
    const auto id = co_await call.services.identity.rotate();
    if (!id) co_return id.error();
    co_return Reply{*id};
  }
};

}  // namespace

std::vector<Operation> identity_operations() {
  return {declare<MintToken>(), declare<RotateKey>()};
}

}  // namespace paddock
