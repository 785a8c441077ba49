#pragma once

// What every OAuth client does, be it for a sign-in or for a connection.

#include "egress/web_client.h"
#include "os/process.h"

namespace paddock::oauth {

struct Issuer {
  json::value metadata;

  [[nodiscard]] std::string text(std::string_view key) const { return text_in(metadata, key); }
  [[nodiscard]] bool lists(std::string_view key, std::string_view word) const;
  // Checks the `iss` of an authorisation response, which is empty if there was none.
  [[nodiscard]] Result<> check_response(const std::string& iss) const;
};

struct Client {
  std::string id;
  std::string secret;
  bool secret_in_body = false;
};

// Refuses a URL without TLS, unless it is on loopback.
Result<Url> endpoint(std::string_view text);
// Null if the URL has no JSON object.
Task<Result<json::value>> get_document(WebClient& web, Url url);
// `not_found` if it publishes no metadata.
Task<Result<Issuer>> discover(WebClient& web, std::string issuer);
// The endpoint's answer, also if that has an `error`.
Task<Result<json::value>> post_form(WebClient& web, std::string url, Client client, Form form);
// The issuer's refusal in words. `answer` has `error`, and maybe `error_description`.
Error refusal(const json::value& answer);
std::string pkce_challenge(std::string_view verifier);

}  // namespace paddock::oauth
