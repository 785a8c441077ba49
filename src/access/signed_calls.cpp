#include "access/signed_calls.h"

#include <fmt/core.h>

#include "base/clock.h"

namespace paddock {

std::string sign_call(const Signer& signer, const SignedCall& call, std::int64_t expires_unix_ms) {
  const json::object claims{{"workspace", call.caller.workspace},
                            {"person", call.caller.person},
                            {"scope", scope_name(call.caller.scope)},
                            {"key", call.caller.key},
                            {"operation", call.operation},
                            {"arguments", call.arguments}};
  return fmt::format("/{}/{}", signed_call_segment, signer.sign("call", claims, expires_unix_ms));
}

Result<SignedCall> verify_call(const Signer& signer, std::string_view token) {
  const auto claims = signer.verify("call", token, unix_ms());
  if (!claims) return claims.error();
  return SignedCall{{text_in(*claims, "workspace"), text_in(*claims, "person"),
                     scope_named(text_in(*claims, "scope")), text_in(*claims, "key")},
                    text_in(*claims, "operation"),
                    member(*claims, "arguments").as_object()};
}

}  // namespace paddock
