#include "features/webhooks/signature.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "crypto/base64.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr std::string_view webhook_secret_prefix = "whsec_";

}  // namespace

std::string new_webhook_secret() {
  return std::string(webhook_secret_prefix) + to_base64(random_text(48));
}

http::Headers signed_webhook_headers(std::string_view secret, const std::string& id,
                                     std::int64_t unix_seconds, std::string_view body) {
  const std::string key = from_base64(secret.substr(webhook_secret_prefix.size())).value_or("");
  const std::string signature = hmac_sha256(key, fmt::format("{}.{}.{}", id, unix_seconds, body));
  return {{{"Content-Type", "application/json"},
           {"webhook-id", id},
           {"webhook-timestamp", std::to_string(unix_seconds)},
           {"webhook-signature", "v1," + to_base64(signature)}}};
}

}  // namespace paddock
