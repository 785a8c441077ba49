#pragma once

// Signatures as the specification Standard Webhooks has them.

#include "net/http.h"

namespace paddock {

std::string new_webhook_secret();

http::Headers signed_webhook_headers(std::string_view secret, const std::string& id,
                                     std::int64_t unix_seconds, std::string_view body);

}  // namespace paddock
