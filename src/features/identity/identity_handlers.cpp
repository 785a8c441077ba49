#include "features/identity/identity_handlers.h"

#include <fmt/format.h>

#include "api/identity.h"

namespace paddock {
namespace {

class IdentityHandlers {
 public:
  IdentityHandlers(Sandboxes& sandboxes, Identity& identity)
      : sandboxes_(sandboxes), identity_(identity) {}

  Task<Result<api::MintToken::Reply>> run(Call& call, api::MintToken args) const {
    const auto sandbox = sandboxes_.registry.find(call.caller, args.sandbox);
    if (!sandbox) co_return sandbox.error();
    const SandboxRecord& record = (*sandbox)->record();
    CO_RETURN_IF_ERROR(judge_audience(call, record, args.audience));
    const auto token = co_await identity_.mint(record, args.audience, args.ttl_seconds);
    if (!token) co_return token.error();
    co_return api::MintToken::Reply{token->text, identity_.issuer(), record.id,
                                    format_time(token->expires_unix_ms)};
  }

  Task<Result<api::RotateKey::Reply>> run(Call& call, api::RotateKey /*args*/) const {
    CO_RETURN_IF_ERROR(expect_gateway_admin(call.caller));
    const auto id = co_await identity_.rotate();
    if (!id) co_return id.error();
    co_return api::RotateKey::Reply{*id};
  }

 private:
  // Any process in a sandbox can ask from inside, so that needs the profile's word.
  Result<> judge_audience(const Call& call, const SandboxRecord& record,
                          const std::string& audience) const {
    const auto& listed = profile_of(sandboxes_.profiles, record.profile).identities;
    if (!listed && !call.from_inside) return {};
    const Strings allowed = listed.value_or(Strings());
    if (std::ranges::count(allowed, audience) > 0) return {};
    return Error{
        Code::denied,
        fmt::format("the profile {} has no identity for {}", record.profile, quote(audience)),
        allowed.empty() ? "An administrator can add the audience to its identities."
                        : suggest(audience, Names(allowed.begin(), allowed.end()))};
  }

  Sandboxes& sandboxes_;
  Identity& identity_;
};

}  // namespace

void register_identity_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Identity& identity) {
  dispatcher.add(api::IdentityOperations{}, IdentityHandlers(sandboxes, identity));
}

}  // namespace paddock
