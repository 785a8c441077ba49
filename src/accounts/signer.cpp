#include "accounts/signer.h"

#include "base/ids.h"
#include "crypto/base64.h"
#include "crypto/sha256.h"

namespace paddock {

Task<Result<Signer>> Signer::load(Keyring& keyring) {
  const auto key = co_await keyring.key("urls", [] { return random_text(52); });
  if (!key) co_return key.error();
  co_return Signer(*key);
}

std::string Signer::signature(std::string_view purpose, std::string_view payload) const {
  return to_base64url(hmac_sha256(key_, std::string(purpose).append(".").append(payload)));
}

std::string Signer::sign(std::string_view purpose, json::object claims,
                         std::int64_t expires_unix_ms) const {
  claims["until"] = expires_unix_ms;
  const std::string payload = to_base64url(to_text(std::move(claims)));
  return payload + "." + signature(purpose, payload);
}

Result<json::value> Signer::verify(std::string_view purpose, std::string_view token,
                                   std::int64_t now_unix_ms) const {
  const auto dot = token.find('.');
  const auto payload = token.substr(0, dot);
  if (dot == std::string_view::npos ||
      !same_secret(token.substr(dot + 1), signature(purpose, payload))) {
    return Error{Code::denied, "this link is not valid", "Check that it was copied whole."};
  }
  auto claims = parse_json(from_base64url(payload).value_or(""));
  if (!claims || member(*claims, "until").as_int64() > now_unix_ms) return claims;
  return Error{Code::denied, "this link has expired", "Ask for a new one."};
}

}  // namespace paddock
