#include "features/connections/logins.h"

#include <fmt/format.h>

#include "base/ids.h"
#include "base/units.h"
#include "net/mcp_versions.h"

namespace paddock {
namespace {

constexpr auto device_grant = "urn:ietf:params:oauth:grant-type:device_code";
constexpr auto auth_methods = "token_endpoint_auth_methods_supported";

std::string united(const Strings& scopes) {
  Names all;
  for (const auto& some : scopes) {
    for (const auto one : split(some, ' ')) {
      if (all.size() < 200 && std::ranges::count(all, one) == 0) all.push_back(one);
    }
  }
  return join(all, " ");
}

// Null for a server of 2025-03-26, which has none.
Task<Result<json::value>> resource_metadata(WebClient& web, Url server, std::string named) {
  const std::string known = server.origin.text() + "/.well-known/oauth-protected-resource";
  const Strings places = named.empty()
                             ? Strings{known + (server.path() == "/" ? "" : server.path()), known}
                             : Strings{named};
  for (const auto& place : places) {
    const auto url = oauth::endpoint(place);
    if (!url) co_return url.error();
    auto document = co_await oauth::get_document(web, *url);
    if (!document) co_return document;
    if (document->is_null()) continue;
    const std::string covered = Url::parse(text_in(*document, "resource")).value_or(Url{}).text();
    if ((server.origin.text() + server.path() + "/")
            .starts_with(covered.ends_with('/') ? covered : covered + "/"))
      co_return document;
    co_return Error{
        Code::denied,
        "its metadata is that of another server, " + quote(text_in(*document, "resource")),
        "Check its url."};
  }
  co_return json::value();
}

oauth::Issuer issuer_by_convention(const std::string& origin) {
  return {{{"issuer", origin},
           {"authorization_endpoint", origin + "/authorize"},
           {"token_endpoint", origin + "/token"},
           {"registration_endpoint", origin + "/register"},
           {"code_challenge_methods_supported", json::array(1, "S256")}}};
}

}  // namespace

std::string challenge_parameter(std::string_view challenge, std::string_view name) {
  for (auto at = challenge.find('='); at != std::string_view::npos;) {
    const auto before = challenge.substr(0, at);
    const bool quoted = challenge.substr(at + 1).starts_with('"');
    const auto start = at + (quoted ? 2 : 1);
    const auto end =
        std::min(challenge.find_first_of(quoted ? "\"" : ", ", start), challenge.size());
    if (lowercase(before.substr(before.find_last_of(", ") + 1)) == name)
      return std::string(challenge.substr(start, end - start));
    at = challenge.find('=', end);
  }
  return "";
}

Error Logins::explain(const ConnectionConfig& config, int status, std::string_view challenge) {
  const std::string scope = challenge_parameter(challenge, "scope").substr(0, 2000);
  if (!scope.empty()) missed_scopes_[config.id] = scope;
  return not_signed_in(config, status == 403 && !scope.empty()
                                   ? "it needs the scope " + quote(scope)
                                   : fmt::format("it refused the request with {}", status));
}

Task<Result<std::string>> Logins::challenge_of(ConnectionConfig config) {
  WebRequest probe{Url::parse(config.url).value_or(Url{}),
                   "POST",
                   {{{"Content-Type", "application/json"},
                     {"Accept", "application/json, text/event-stream"},
                     {"MCP-Protocol-Version", std::string(mcp::modern_version)},
                     {"Mcp-Method", "tools/list"}}}};
  json::object params;
  params["_meta"] = {{mcp::version_key, mcp::modern_version},
                     {mcp::capabilities_key, json::object()}};
  probe.body =
      to_text({{"jsonrpc", "2.0"}, {"id", 0}, {"method", "tools/list"}, {"params", params}});
  const auto response = co_await web_.send(std::move(probe), 8 * mib);
  if (!response) co_return response.error();
  co_return std::string(response->head.headers.find("WWW-Authenticate").value_or(""));
}

Task<Result<Logins::Pending>> Logins::discover(Caller caller, ConnectionConfig config) {
  const auto server = oauth::endpoint(config.url);
  if (!server) co_return server.error();
  const auto challenge = co_await challenge_of(config);
  if (!challenge) co_return challenge.error();
  const auto resource = co_await resource_metadata(
      web_, *server, challenge_parameter(*challenge, "resource_metadata"));
  if (!resource) co_return resource.error();
  const Strings issuers = strings_in(*resource, "authorization_servers");
  auto issuer =
      co_await oauth::discover(web_, issuers.empty() ? server->origin.text() : issuers[0]);
  if (!issuer && issuers.empty() && issuer.error().code == Code::not_found)
    issuer = issuer_by_convention(server->origin.text());
  if (!issuer) co_return issuer.error();

  std::string scope =
      config.scope.empty() ? challenge_parameter(*challenge, "scope") : config.scope;
  if (scope.empty()) scope = united(strings_in(*resource, "scopes_supported"));
  if (missed_scopes_.contains(config.id))
    scope = united({credentials_.grant_of(caller, config).scope, scope, missed_scopes_[config.id]});
  if (!scope.empty() && issuer->lists("scopes_supported", "offline_access"))
    scope = united({scope, "offline_access"});
  const Grant grant{.token_endpoint = issuer->text("token_endpoint"),
                    .resource = resource->is_null() ? config.url : text_in(*resource, "resource"),
                    .scope = scope};
  co_return Pending{std::move(caller), to_text(encode(config)), std::move(*issuer), grant};
}

Task<Result<>> Logins::register_client(Pending& pending, ConnectionConfig config,
                                       std::string redirect_uri) {
  Grant& grant = pending.grant;
  const oauth::Issuer& issuer = pending.issuer;
  const bool takes_only_body = issuer.lists(auth_methods, "client_secret_post") &&
                               !issuer.lists(auth_methods, "client_secret_basic");
  grant.secret_in_body = takes_only_body;
  grant.client_id = config.client_id;
  if (!config.secret.empty()) {
    const auto secret =
        co_await credentials_.named_secret(pending.caller, config.secret, grant.token_endpoint);
    if (!secret) co_return secret.error();
    grant.client_secret = *secret;
  }
  if (!grant.client_id.empty()) co_return Result<>();

  const auto url = oauth::endpoint(issuer.text("registration_endpoint"));
  if (!url)
    co_return Error{Code::conflict, "its issuer lets no client register itself",
                    "Register one there, and add the connection with --client-id."};
  const bool needs_secret = !issuer.lists(auth_methods, "none") &&
                            (takes_only_body || issuer.lists(auth_methods, "client_secret_basic"));
  const char* with_secret = takes_only_body ? "client_secret_post" : "client_secret_basic";
  const bool by_device = redirect_uri.empty();
  const json::object wanted{
      {"client_name", "Paddock"},
      {"application_type", redirect_uri.starts_with("https:") ? "web" : "native"},
      {"redirect_uris", encode(by_device ? Strings() : Strings{redirect_uri})},
      {"response_types", encode(by_device ? Strings() : Strings{"code"})},
      {"grant_types",
       encode(Strings{by_device ? device_grant : "authorization_code", "refresh_token"})},
      {"token_endpoint_auth_method", needs_secret ? with_secret : "none"}};
  const WebRequest request{*url, "POST", {{{"Content-Type", "application/json"}}}, to_text(wanted)};
  const auto response = co_await web_.send(request, 64 * kib);
  if (!response) co_return response.error();
  const json::value client = parse_json(response->body).value_or(nullptr);
  grant.client_id = text_in(client, "client_id");
  if (grant.client_id.empty()) co_return oauth::refusal(client);
  const std::string method = text_in(client, "token_endpoint_auth_method").empty()
                                 ? text_in(wanted, "token_endpoint_auth_method")
                                 : text_in(client, "token_endpoint_auth_method");
  grant.client_secret = method == "none" ? "" : text_in(client, "client_secret");
  grant.secret_in_body = method == "client_secret_post";
  co_return Result<>();
}

Task<Result<LoginStart>> Logins::begin_device(Pending& pending, Form form) {
  const auto answer =
      co_await oauth::post_form(web_, pending.issuer.text("device_authorization_endpoint"),
                                pending.grant.client(), std::move(form));
  if (!answer) co_return answer.error();
  if (text_in(*answer, "device_code").empty()) co_return oauth::refusal(*answer);
  const auto page =
      oauth::endpoint(text_in(*answer, member(*answer, "verification_uri_complete").is_string()
                                           ? "verification_uri_complete"
                                           : "verification_uri"));
  if (!page) co_return page.error();
  pending.redemption = {{"grant_type", device_grant},
                        {"device_code", text_in(*answer, "device_code")}};
  pending.poll_interval = std::chrono::seconds(std::clamp<std::int64_t>(
      decode<std::int64_t>(member(*answer, "interval")).value_or(5), 1, 60));
  co_return LoginStart{random_text(32), page->text(), one_line(text_in(*answer, "user_code"), 100)};
}

Task<Result<LoginStart>> Logins::begin(Caller caller, ConnectionConfig config,
                                       std::string redirect_uri) {
  std::erase_if(pending_, [](const auto& entry) { return entry.second.expires < Clock::now(); });
  if (std::ranges::count_if(
          pending_, [&](const auto& entry) { return entry.second.caller == caller; }) >= 20) {
    co_return Error{Code::exhausted, "20 of your sign-ins are under way",
                    "Each ends after 15 minutes."};
  }
  auto pending = co_await discover(caller, config);
  if (!pending) co_return pending.error();
  const bool by_device = redirect_uri.empty();
  if (by_device ? pending->issuer.text("device_authorization_endpoint").empty()
                : !pending->issuer.lists("code_challenge_methods_supported", "S256")) {
    co_return by_device
        ? Error{Code::conflict, "its issuer has no device codes", "Leave --device out."}
        : Error{Code::conflict, "its issuer does not offer PKCE", "Try --device."};
  }
  CO_RETURN_IF_ERROR(co_await register_client(*pending, config, redirect_uri));

  Form form{{"resource", pending->grant.resource}};
  if (!pending->grant.scope.empty()) form.emplace_back("scope", pending->grant.scope);
  Result<LoginStart> start = LoginStart{random_text(32)};
  if (by_device) {
    start = co_await begin_device(*pending, std::move(form));
    if (!start) co_return start;
  } else {
    const auto page = oauth::endpoint(pending->issuer.text("authorization_endpoint"));
    if (!page) co_return page.error();
    const std::string verifier = random_text(64);
    form.insert(form.end(), {{"response_type", "code"},
                             {"client_id", pending->grant.client_id},
                             {"redirect_uri", redirect_uri},
                             {"state", start->state},
                             {"code_challenge", oauth::pkce_challenge(verifier)},
                             {"code_challenge_method", "S256"}});
    // Without it, an OpenID provider gives no refresh token.
    if (pending->grant.scope.find("offline_access") != std::string::npos)
      form.emplace_back("prompt", "consent");
    start->url = page->with(form).text();
    pending->redemption = {{"grant_type", "authorization_code"},
                           {"redirect_uri", redirect_uri},
                           {"code_verifier", verifier}};
  }
  pending_[start->state] = std::move(*pending);
  co_return start;
}

Task<Result<>> Logins::finish(Caller caller, ConnectionConfig config, LoginAnswer answer,
                              std::stop_token stop) {
  const auto found = pending_.find(answer.state);
  const Error expired{Code::not_found, "no such sign-in is under way", "Begin it again."};
  if (found == pending_.end() || found->second.caller != caller ||
      found->second.config != to_text(encode(config)))
    co_return expired;
  Pending pending = std::move(pending_.extract(found).mapped());
  if (!pending.poll_interval) {
    CO_RETURN_IF_ERROR(pending.issuer.check_response(answer.iss));
    if (answer.code.empty()) co_return oauth::refusal(json::object{{"error", answer.error}});
    pending.redemption.emplace_back("code", answer.code);
  }
  pending.redemption.emplace_back("resource", pending.grant.resource);
  for (auto interval = pending.poll_interval.value_or(0s);
       Clock::now() < pending.expires && !stop.stop_requested();) {
    co_await sleep_for(interval);
    const auto tokens = co_await oauth::post_form(web_, pending.grant.token_endpoint,
                                                  pending.grant.client(), pending.redemption);
    if (!tokens) co_return tokens.error();
    const std::string error = text_in(*tokens, "error");
    if (!pending.poll_interval || (error != "authorization_pending" && error != "slow_down"))
      co_return co_await credentials_.save_grant(caller, config, pending.grant, *tokens);
    if (error == "slow_down") interval += 5s;
  }
  co_return expired;
}

}  // namespace paddock
