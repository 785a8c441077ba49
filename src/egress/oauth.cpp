#include "egress/oauth.h"

#include <fmt/format.h>

#include "base/text.h"
#include "base/units.h"
#include "crypto/base64.h"
#include "crypto/sha256.h"

namespace paddock::oauth {

bool Issuer::lists(std::string_view key, std::string_view word) const {
  const auto* words = member(metadata, key).if_array();
  return words != nullptr && std::ranges::count(*words, word, &string_of) > 0;
}

Result<> Issuer::check_response(const std::string& iss) const {
  if (iss.empty() ? member(metadata, "authorization_response_iss_parameter_supported") != true
                  : iss == text("issuer"))
    return {};
  return Error{Code::denied, "the answer does not come from " + quote(text("issuer")),
               "Begin the sign-in again."};
}

Result<Url> endpoint(std::string_view text) {
  auto url = Url::parse(text);
  if (!url || url->origin.scheme == "https") return url;
  const std::string& host = url->origin.authority.host;
  if (const auto address = IpAddress::parse(host);
      address ? address->is_loopback() : host == "localhost")
    return url;
  return Error{Code::denied, quote(text) + " is an address for a sign-in, and has no TLS",
               "Use https."};
}

Task<Result<json::value>> get_document(WebClient& web, Url url) {
  const WebRequest request{.url = std::move(url), .headers = {{{"Accept", "application/json"}}}};
  const auto response = co_await web.send(request, mib);
  if (!response) co_return response.error();
  const json::value document = response->document();
  co_return document.is_object() ? document : nullptr;
}

Task<Result<Issuer>> discover(WebClient& web, std::string issuer) {
  const auto url = endpoint(issuer);
  if (!url) co_return url.error();
  const auto bare = [](const std::string& text) {
    return text.substr(0, text.find_last_not_of('/') + 1);
  };
  const std::string path = bare(url->path());
  Strings places{"/.well-known/oauth-authorization-server" + path,
                 "/.well-known/openid-configuration" + path};
  if (!path.empty()) places.push_back(path + "/.well-known/openid-configuration");
  for (const auto& place : places) {
    const auto document = co_await get_document(web, {url->origin, place});
    if (!document) co_return document.error();
    if (document->is_null()) continue;
    const Issuer found{*document};
    if (bare(found.text("issuer")) == bare(issuer)) co_return found;
    co_return Error{Code::denied,
                    fmt::format("the metadata of {} names another issuer, {}", issuer,
                                quote(found.text("issuer"))),
                    "Check the URL."};
  }
  co_return Error{Code::not_found, issuer + " publishes no OAuth metadata", "Check the URL."};
}

Task<Result<json::value>> post_form(WebClient& web, std::string url, Client client, Form form) {
  const auto place = endpoint(url);
  if (!place) co_return place.error();
  WebRequest request{
      *place,
      "POST",
      {{{"Content-Type", "application/x-www-form-urlencoded"}, {"Accept", "application/json"}}}};
  if (client.secret.empty() || client.secret_in_body) {
    form.emplace_back("client_id", client.id);
    if (!client.secret.empty()) form.emplace_back("client_secret", client.secret);
  } else {
    std::string pair = form_text({{client.id, client.secret}});
    pair[pair.find('=')] = ':';
    request.headers.lines.emplace_back("Authorization", "Basic " + to_base64(pair));
  }
  request.body = form_text(form);
  const auto response = co_await web.send(std::move(request), 64 * kib);
  if (!response) co_return response.error();
  const auto answer = parse_json(response->body);
  if (answer && answer->is_object() && response->head.status < 500) co_return answer;
  co_return Error{Code::unavailable,
                  fmt::format("{} answered {}", place->text(), response->head.status),
                  "Try again later."};
}

Error refusal(const json::value& answer) {
  const std::string said = fmt::format("{} {}", string_of(member(answer, "error")),
                                       string_of(member(answer, "error_description")));
  return {Code::denied, "the issuer refused: " + one_line(trim(said), 300),
          "Begin the sign-in again."};
}

std::string pkce_challenge(std::string_view verifier) {
  const std::string hex = sha256(verifier);
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2)
    bytes += static_cast<char>(std::stoi(hex.substr(at, 2), nullptr, 16));
  return to_base64url(bytes);
}

}  // namespace paddock::oauth
