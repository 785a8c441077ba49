#include "accounts/signed_calls.h"

#include <fmt/core.h>

#include "base/clock.h"

namespace paddock {

std::string sign_call(const Signer& signer, const Accounts& accounts, const SignedCall& call,
                      std::int64_t expires_unix_ms) {
  json::object claims = accounts.claims_of(call.caller);
  claims.insert({{"operation", call.operation}, {"arguments", call.arguments}});
  return fmt::format("/{}/{}", signed_call_segment, signer.sign("call", claims, expires_unix_ms));
}

Result<SignedCall> verify_call(const Signer& signer, const Accounts& accounts,
                               std::string_view token) {
  const auto claims = signer.verify("call", token, unix_ms());
  if (!claims) return claims.error();
  const auto caller = accounts.caller_in(*claims);
  if (!caller) return caller.error();
  return SignedCall{*caller, text_in(*claims, "operation"),
                    member(*claims, "arguments").as_object()};
}

}  // namespace paddock
