#include "features/oauth/oauth_server.h"

#include <fmt/core.h>

#include "features/oauth/redirects.h"
#include "net/address.h"

namespace paddock {
namespace {

constexpr std::size_t max_oauth_body_bytes = 16 * kib;
constexpr std::size_t max_state_bytes = 4 * kib;

json::value list_of(std::string_view words) {
  const Names names = split(words, ' ');
  return encode(Strings(names.begin(), names.end()));
}

json::object resource_metadata(const std::string& issuer) {
  return {{"resource", issuer + "/mcp"},
          {"resource_name", "Paddock"},
          {"authorization_servers", json::array(1, json::string(issuer))},
          {"scopes_supported", list_of("sandboxes")},
          {"bearer_methods_supported", list_of("header")}};
}

json::object server_metadata(const std::string& issuer, bool fetches_documents) {
  return {{"issuer", issuer},
          {"authorization_endpoint", issuer + "/oauth/authorize"},
          {"token_endpoint", issuer + "/oauth/token"},
          {"registration_endpoint", issuer + "/oauth/register"},
          {"revocation_endpoint", issuer + "/oauth/revoke"},
          {"scopes_supported", json::array(scope_names.begin(), scope_names.end())},
          {"response_types_supported", list_of("code")},
          {"grant_types_supported", list_of("authorization_code refresh_token")},
          {"code_challenge_methods_supported", list_of("S256")},
          {"token_endpoint_auth_methods_supported", list_of("none")},
          {"revocation_endpoint_auth_methods_supported", list_of("none")},
          {"client_id_metadata_document_supported", fetches_documents},
          {"authorization_response_iss_parameter_supported", true}};
}

http::Response uncached(http::Response response) {
  response.headers.lines.emplace_back("Cache-Control", "no-store");
  return response;
}

http::Response see_other(const std::string& url) { return uncached({303, {{{"Location", url}}}}); }

// `name` is OAuth's for it, unless it is a failure of the gateway's own.
http::Response oauth_error(std::string_view name, const Error& error) {
  const int own_status = http_status(error.code);
  const bool is_ours = own_status == 429 || own_status >= 500;
  return uncached(http::json_response(is_ours ? own_status : 400,
                                      {{"error", is_ours ? "temporarily_unavailable" : name},
                                       {"error_description", error.text()}}));
}

// Older clients name no resource. Others add the query of their URL, or leave out its path.
Result<> check_resources(const std::string& issuer, const Target& parameters) {
  for (const auto& [name, value] : parameters.query) {
    if (name != "resource") continue;
    const auto url = Url::parse(value);
    const auto own = Origin::parse(issuer);
    if (!url || !own || url->origin.scheme != own->scheme ||
        url->origin.authority.host != own->authority.host || url->origin.port() != own->port() ||
        std::ranges::count(Names{"/", "/mcp", "/mcp/"}, url->path()) == 0)
      return Error{Code::invalid_argument, "the resource " + quote(value) + " is not this gateway",
                   "Connect to " + issuer + "/mcp."};
  }
  return {};
}

// With OAuth's name for what is wrong.
std::optional<std::pair<std::string, Error>> fault_in(const std::string& issuer,
                                                      const Target& query) {
  const auto fault = [](const char* name, const char* cause) {
    return std::pair<std::string, Error>(name, Error{Code::invalid_argument, cause, {}});
  };
  if (query.parameter("response_type") != "code")
    return fault("unsupported_response_type", "the response_type must be code");
  if (query.parameter("code_challenge_method") != "S256" ||
      query.parameter("code_challenge").size() != 43)
    return fault("invalid_request", "the client must use PKCE with the method S256");
  if (auto ours = check_resources(issuer, query); !ours)
    return std::pair("invalid_target", ours.error());
  return std::nullopt;
}

// The last address that a trusted proxy has seen, or else the peer's.
std::string address_of(const Forwarded& forwarded) {
  const Names hops = split(forwarded.client, ',');
  const auto text = trim(hops.at(hops.size() - std::min<std::size_t>(hops.size(), 2)));
  auto address = IpAddress::parse(text);
  // One machine often has a whole /64.
  if (address && !address->is_v4()) std::fill(address->bytes.begin() + 8, address->bytes.end(), 0);
  return address ? address->text() : std::string(text);
}

Task<Result<std::string>> read_small_body(http::Exchange& exchange) {
  std::string body;
  while (exchange.has_body()) {
    const auto piece = co_await exchange.read_some();
    if (!piece) co_return piece;
    body += *piece;
    if (body.size() > max_oauth_body_bytes)
      co_return Error{Code::too_large, "the request is over 16 KiB", {}};
    if (piece->empty()) break;
  }
  co_return body;
}

class OAuthHandlers {
 public:
  explicit OAuthHandlers(Grants& grants) : grants_(grants) {}

  Task<Result<api::GetAuthorization::Reply>> run(Call& call, api::GetAuthorization args) const {
    co_return grants_.describe(call.caller, args.request);
  }

  Task<Result<api::AnswerAuthorization::Reply>> run(Call& call,
                                                    api::AnswerAuthorization args) const {
    return grants_.answer(call.caller, std::move(args));
  }

 private:
  Grants& grants_;
};

}  // namespace

void register_oauth_handlers(Dispatcher& dispatcher, Grants& grants) {
  dispatcher.add(api::OAuthOperations{}, OAuthHandlers(grants));
}

std::string OAuthServer::issuer_for(const Forwarded& forwarded) const {
  return public_url_.value_or(forwarded.origin).text();
}

Result<Caller> OAuthServer::identify(const http::Exchange& exchange,
                                     const Forwarded& forwarded) const {
  const auto authorization = exchange.headers().find("Authorization");
  const Names words = split(authorization.value_or(""), ' ');
  if (words.size() == 2 && lowercase(words[0]) == "bearer" && Grants::is_access_token(words[1]))
    return grants_.identify(issuer_for(forwarded), words[1]);
  return accounts_.identify(authorization, exchange.peer_user());
}

http::Response OAuthServer::challenge(const http::Exchange& exchange, const Forwarded& forwarded,
                                      const Error& error) const {
  http::Response response = http::error_response(error);
  response.headers.remove("WWW-Authenticate");
  response.headers.lines.emplace_back(
      "WWW-Authenticate",
      fmt::format(
          R"(Bearer realm="paddock", {}resource_metadata="{}/.well-known/oauth-protected-resource/mcp", scope="sandboxes")",
          exchange.headers().find("Authorization") ? R"(error="invalid_token", )" : "",
          issuer_for(forwarded)));
  return response;
}

Task<http::Response> OAuthServer::authorize(std::string issuer, Target query, std::string from) {
  const auto client = co_await clients_.find(query.parameter("client_id"), std::move(from));
  if (!client) co_return http::text_response(client.error());
  const Strings& registered = client->redirect_uris;
  std::string redirect_uri = query.parameter("redirect_uri");
  if (redirect_uri.empty() && registered.size() == 1) redirect_uri = registered[0];
  if (std::ranges::none_of(registered,
                           [&](const auto& one) { return redirect_matches(one, redirect_uri); })) {
    co_return http::text_response(
        {Code::invalid_argument,
         "the client has not registered the redirect URI " + quote(redirect_uri),
         "Remove this server from the client, and add it again."});
  }
  if (query.parameter("state").size() > max_state_bytes)
    co_return http::text_response({Code::invalid_argument, "the client's state is over 4 KiB", {}});

  const std::string wanted = query.parameter("scope");
  Names scopes = split(wanted, ' ');
  std::erase_if(scopes, [](auto word) { return std::ranges::count(scope_names, word) == 0; });
  const AuthorizationRequest request{issuer,
                                     client->id,
                                     client->name,
                                     redirect_uri,
                                     query.parameter("state"),
                                     query.parameter("code_challenge"),
                                     scopes == Names{"read-only"} ? "read-only" : "sandboxes"};
  const auto fault = fault_in(issuer, query);
  if (!fault) co_return see_other(issuer + "/#/authorize/" + grants_.sign_request(request));
  // Anyone can register a site, so only a person's answer sends the browser to one.
  if (!is_loopback_uri(redirect_uri)) co_return http::text_response(fault->second);
  co_return see_other(
      request.answered({{"error", fault->first}, {"error_description", fault->second.text()}}));
}

Task<http::Response> OAuthServer::register_client(std::string body, std::string from) {
  auto metadata = parse_json(body);
  if (!metadata) co_return oauth_error("invalid_client_metadata", metadata.error());
  const auto client = co_await clients_.add(std::move(*metadata), std::move(from));
  if (!client) co_return oauth_error("invalid_redirect_uri", client.error());
  co_return uncached(
      http::json_response(201, {{"client_id", client->id},
                                {"client_id_issued_at", client->created_unix_ms / 1000},
                                {"client_name", client->name},
                                {"redirect_uris", encode(client->redirect_uris)},
                                {"grant_types", list_of("authorization_code refresh_token")},
                                {"response_types", list_of("code")},
                                {"token_endpoint_auth_method", "none"}}));
}

Task<http::Response> OAuthServer::token(std::string issuer, Target form) {
  if (auto ours = check_resources(issuer, form); !ours)
    co_return oauth_error("invalid_target", ours.error());
  const std::string type = form.parameter("grant_type");
  if (type != "authorization_code" && type != "refresh_token") {
    co_return oauth_error("unsupported_grant_type",
                          {Code::invalid_argument, "there is no grant_type " + quote(type),
                           "Use authorization_code or refresh_token."});
  }
  const auto tokens = co_await (type == "refresh_token" ? grants_.refresh(issuer, form)
                                                        : grants_.redeem(issuer, form));
  co_return tokens ? uncached(http::json_response(200, *tokens))
                   : oauth_error("invalid_grant", tokens.error());
}

bool OAuthServer::takes(const Target& target) {
  const auto& path = target.segments;
  return path.size() >= 2 &&
         (path[0] == "oauth" || (path[0] == ".well-known" && path[1].starts_with("oauth-")));
}

Task<> OAuthServer::serve(http::Exchange& exchange, Forwarded forwarded) {
  const std::string issuer = issuer_for(forwarded);
  const std::string route = exchange.method() + " " + Target{exchange.target().segments}.text();
  const auto body = co_await read_small_body(exchange);
  const auto form = body ? Target::parse("/?" + *body) : body.error();
  http::Response response = http::error_response(
      {Code::not_found, "there is nothing here", "See /.well-known/oauth-authorization-server."});
  if (!body) {
    response = oauth_error("invalid_request", body.error());
  } else if (route == "GET /.well-known/oauth-protected-resource" ||
             route == "GET /.well-known/oauth-protected-resource/mcp") {
    response = http::json_response(200, resource_metadata(issuer));
  } else if (route == "GET /.well-known/oauth-authorization-server") {
    response = http::json_response(200, server_metadata(issuer, clients_.can_fetch_documents()));
  } else if (route == "GET /oauth/authorize") {
    response = co_await authorize(issuer, exchange.target(), address_of(forwarded));
  } else if (route == "POST /oauth/register") {
    response = co_await register_client(*body, address_of(forwarded));
  } else if (!form) {
    response =
        oauth_error("invalid_request", {Code::invalid_argument, "the body is not a form", {}});
  } else if (route == "POST /oauth/token") {
    response = co_await token(issuer, *form);
  } else if (route == "POST /oauth/revoke") {
    const auto revoked = co_await grants_.revoke(form->parameter("token"));
    response = revoked ? http::Response{} : oauth_error("invalid_request", revoked.error());
  }
  co_await exchange.respond(std::move(response));
}

}  // namespace paddock
