#include "features/connections/credentials.h"

#include "base/undo.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

std::string token_name(const std::string& id) { return "token:" + id; }
std::string grant_name(const std::string& id) { return "grant:" + id; }

Secret kept(std::string name, const ConnectionConfig& config, std::string value) {
  return {{std::move(name), {place_of(config).text()}, {"proxy"}, config.credentials == "person"},
          std::move(value)};
}

http::Headers headers_with(const ConnectionConfig& config, const std::string& token) {
  if (config.auth == "custom-header") return {{{config.header, token}}};
  return {{{"Authorization", "Bearer " + token}}};
}

}  // namespace

void Grant::describe(Fields<Grant>& fields) {
  fields.required("token_endpoint", &Grant::token_endpoint);
  fields.required("client_id", &Grant::client_id);
  fields.optional("client_secret", &Grant::client_secret);
  fields.optional("secret_in_body", &Grant::secret_in_body);
  fields.optional("resource", &Grant::resource);
  fields.optional("scope", &Grant::scope);
  fields.optional("refresh_token", &Grant::refresh_token);
  fields.optional("renew_unix_ms", &Grant::renew_unix_ms);
}

Error not_signed_in(const ConnectionConfig& config, std::string cause) {
  return {Code::denied, std::move(cause),
          config.auth == "none"
              ? "An administrator can give the connection an auth."
              : "Ask the user to run `paddock connection login " + config.name + "`."};
}

std::string Credentials::stand_in(const Caller& caller, const ConnectionConfig& config) const {
  if (config.auth == "browser-oauth" || vault_.find(caller, token_name(config.login))) return "";
  return config.secret.empty() && config.auth == "github-token" ? "GITHUB_TOKEN" : config.secret;
}

bool Credentials::has(const Caller& caller, const ConnectionConfig& config) const {
  const std::string other = stand_in(caller, config);
  return config.auth == "none" ||
         vault_.find(caller, other.empty() ? token_name(config.login) : other) ||
         leases_.resolver(caller, other) != nullptr;
}

std::string Credentials::fingerprint(const Caller& caller, const ConnectionConfig& config) const {
  Sha256 digest;
  digest.add(has(caller, config) ? "1" : "0");
  for (const auto& request : config.secrets)
    digest.add(vault_.find(caller, request.substr(0, request.find(':'))).value_or(Secret{}).value)
        .add("\n");
  return digest.hex();
}

Grant Credentials::grant_of(const Caller& caller, const ConnectionConfig& config) const {
  return decode_text<Grant>(vault_.find(caller, grant_name(config.login)).value_or(Secret{}).value)
      .value_or(Grant{});
}

Strings Credentials::values_for(const Caller& caller, const ConnectionConfig& config) const {
  const Grant grant = grant_of(caller, config);
  Strings values{grant.refresh_token, grant.client_secret};
  std::erase(values, "");
  Strings names{token_name(config.login), stand_in(caller, config), config.secret};
  for (const auto& request : config.secrets) names.push_back(request.substr(0, request.find(':')));
  for (const auto& name : names)
    std::ranges::move(leases_.values_of(caller, name), std::back_inserter(values));
  return values;
}

Task<Result<std::string>> Credentials::named_secret(Caller caller, std::string name,
                                                    std::string url) {
  const Origin origin = Url::parse(url).value_or(Url{}).origin;
  co_return co_await leases_.for_gateway(std::move(caller), std::move(name),
                                         {origin.authority.host, origin.port()});
}

Task<Result<>> Credentials::save_token(Caller caller, ConnectionConfig config, std::string token) {
  if (token.size() < min_secret_bytes || token.size() > max_secret_bytes ||
      one_line(token, max_secret_bytes) != token) {
    co_return Error{Code::invalid_argument, "a token is one line of 6 bytes to 16 KiB",
                    "Check where it came from."};
  }
  const auto saved = co_await vault_.keep(std::move(caller),
                                          kept(token_name(config.login), config, std::move(token)));
  co_return saved ? Result<>() : saved.error();
}

Task<Result<>> Credentials::save_grant(Caller caller, ConnectionConfig config, Grant grant,
                                       json::value answer) {
  const std::string token = text_in(answer, "access_token");
  if (token.empty()) co_return oauth::refusal(answer);
  if (member(answer, "refresh_token").is_string())
    grant.refresh_token = string_of(member(answer, "refresh_token"));
  const auto seconds = std::min<std::int64_t>(number_in(answer, "expires_in"), 1'000'000'000);
  grant.renew_unix_ms = seconds > 0 ? std::optional(unix_ms() + (900 * seconds)) : std::nullopt;
  // First, since the old refresh token may be spent.
  CO_RETURN_IF_ERROR(
      co_await vault_.keep(caller, kept(grant_name(config.login), config, to_text(encode(grant)))));
  co_return co_await save_token(std::move(caller), std::move(config), token);
}

Task<Result<>> Credentials::forget(std::string workspace, std::string id,
                                   std::optional<std::string> person) {
  co_return co_await vault_.remove_all(std::move(workspace), [&](const std::string& name,
                                                                 const std::string& whose) {
    return (name == token_name(id) || name == grant_name(id)) && whose == person.value_or(whose);
  });
}

// One at a time, since an issuer may end the whole grant if a refresh token comes twice.
Task<Result<>> Credentials::renew(Caller caller, ConnectionConfig config, std::string old_token,
                                  std::stop_token stop) {
  const std::string login = config.login + (config.credentials == "person" ? caller.person : "");
  const std::stop_callback on_stop(stop, [&] { renewed_.notify(); });
  co_await renewed_.wait_until([&] { return !renewing_.contains(login) || stop.stop_requested(); });
  if (stop.stop_requested()) co_return call_cancelled();
  renewing_.insert(login);
  const Undo done([&] {
    renewing_.erase(login);
    renewed_.notify();
  });
  const auto is_current = [&] {
    return vault_.find(caller, token_name(config.login)).value_or(Secret{}).value == old_token;
  };
  const Grant grant = grant_of(caller, config);
  if (grant.refresh_token.empty() || !is_current()) co_return Result<>();
  const Form form{{"grant_type", "refresh_token"},
                  {"refresh_token", grant.refresh_token},
                  {"resource", grant.resource}};
  const auto answer = co_await oauth::post_form(web_, grant.token_endpoint, grant.client(), form);
  if (!answer) co_return answer.error();
  if (!member(*answer, "error").is_null())
    co_return not_signed_in(config, "its sign-in has ended, for " + oauth::refusal(*answer).cause);
  if (!is_current()) co_return Result<>();
  co_return co_await save_grant(caller, config, grant, *answer);
}

Task<Result<http::Headers>> Credentials::authorize(Caller caller, ConnectionConfig config,
                                                   std::optional<http::Headers> refused,
                                                   std::stop_token stop) {
  if (config.auth == "none") co_return http::Headers{};
  if (!has(caller, config)) co_return not_signed_in(config, "it has no login");
  if (config.auth == "browser-oauth") {
    const std::string token =
        vault_.find(caller, token_name(config.login)).value_or(Secret{}).value;
    const bool is_due =
        refused ? refused->lines == headers_with(config, token).lines
                : grant_of(caller, config).renew_unix_ms.value_or(INT64_MAX) < unix_ms();
    if (is_due) CO_RETURN_IF_ERROR(co_await renew(caller, config, token, stop));
  }
  const std::string other = stand_in(caller, config);
  const auto token =
      co_await named_secret(caller, other.empty() ? token_name(config.login) : other, config.url);
  if (!token) co_return token.error();
  co_return headers_with(config, *token);
}

}  // namespace paddock
