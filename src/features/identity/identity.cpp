#include "features/identity/identity.h"

#include <fmt/core.h>

#include <algorithm>

#include "accounts/accounts.h"
#include "api/identity.h"
#include "base/ids.h"
#include "crypto/base64.h"

namespace paddock {
namespace {

constexpr Milliseconds key_lifetime = 30 * 24h;
// A verifier may allow for a clock that is off.
constexpr Milliseconds afterlife = std::chrono::seconds(max_token_seconds) + 10min;
constexpr std::string_view name_prefix = "identity:";

}  // namespace

Result<> Identity::load() {
  for (const auto& [name, pem] : keyring_.keys()) {
    if (!name.starts_with(name_prefix)) continue;
    auto pair = KeyPair::from_pem(pem);
    if (!pair) return pair.error();
    keys_.push_back({parse_integer(name.substr(name_prefix.size())).value_or(0), std::move(*pair)});
  }
  std::ranges::sort(keys_, {}, &Key::created_unix_ms);
  return {};
}

bool Identity::is_spent(std::size_t index) const {
  return index + 1 < keys_.size() &&
         keys_[index + 1].created_unix_ms + afterlife.count() < now_unix_ms_();
}

Task<Result<Identity::Key>> Identity::current(bool renew) {
  const auto permit = co_await renewing_.acquire();
  const std::int64_t newest = keys_.empty() ? 0 : keys_.back().created_unix_ms;
  if (!keys_.empty() && !renew && now_unix_ms_() < newest + key_lifetime.count())
    co_return keys_.back();

  const auto pem = co_await worker_.run([] { return KeyPair::make_rsa().pem(); });
  const auto pair = KeyPair::from_pem(pem);
  if (!pair) co_return pair.error();
  const Key key{std::max(now_unix_ms_(), newest + 1), *pair};
  const StringMap added{{std::string(name_prefix) + key.id(), pem}};
  std::vector<std::string> spent;
  while (is_spent(spent.size()))
    spent.push_back(std::string(name_prefix) + keys_[spent.size()].id());
  CO_RETURN_IF_ERROR(co_await keyring_.change(added, spent));
  keys_.erase(keys_.begin(), keys_.begin() + std::ssize(spent));
  co_return keys_.emplace_back(key);
}

Task<Result<std::string>> Identity::rotate() {
  const auto key = co_await current(true);
  if (!key) co_return key.error();
  co_return key->id();
}

Task<Result<Identity::Token>> Identity::mint(SandboxRecord record, std::string audience,
                                             std::int64_t seconds) {
  if (trim(audience).empty())
    co_return Error{Code::invalid_argument, "the audience is empty",
                    "Name the service that the token is for."};
  const auto key = co_await current(false);
  if (!key) co_return key.error();
  const std::int64_t now = now_unix_ms_() / 1000;
  const json::object header{{"alg", "RS256"}, {"typ", "JWT"}, {"kid", key->id()}};
  const json::object claims{{"iss", issuer_},
                            {"sub", record.id},
                            {"aud", audience},
                            {"iat", now},
                            {"exp", now + seconds},
                            {"jti", random_text(26)},
                            {"workspace", record.workspace},
                            {"owner", record.owner},
                            {"sandbox", record.name},
                            {"profile", record.profile}};
  const std::string signed_part =
      to_base64url(to_text(header)) + "." + to_base64url(to_text(claims));
  const auto signature = co_await worker_.run([&] { return key->pair.sign(signed_part); });
  co_return Token{signed_part + "." + to_base64url(signature), 1000 * (now + seconds)};
}

json::object Identity::discovery() const {
  const auto words = [](std::string_view text) {
    const Names names = split(text, ' ');
    return json::array(names.begin(), names.end());
  };
  return {{"issuer", issuer_},
          {"jwks_uri", issuer_ + "/.well-known/jwks.json"},
          {"response_types_supported", words("id_token")},
          {"subject_types_supported", words("public")},
          {"id_token_signing_alg_values_supported", words("RS256")},
          {"claims_supported", words("iss sub aud iat exp jti workspace owner sandbox profile")}};
}

Task<Result<json::object>> Identity::key_set() {
  CO_RETURN_IF_ERROR(co_await current(false));
  json::object set;
  json::array& keys = set["keys"].emplace_array();
  for (std::size_t index = 0; index < keys_.size(); ++index) {
    if (is_spent(index)) continue;
    json::object key = keys_[index].pair.jwk();
    key.insert({{"kid", keys_[index].id()}, {"alg", "RS256"}, {"use", "sig"}});
    keys.emplace_back(std::move(key));
  }
  co_return set;
}

}  // namespace paddock
