#include "features/auth/sign_in.h"

#include <fmt/format.h>

#include "crypto/base64.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr Milliseconds key_lifetime = 30 * 24h;
constexpr Milliseconds code_lifetime = 2min;

http::Response redirect(const std::string& url) {
  return {302, {{{"Location", url}, {"Cache-Control", "no-store"}}}};
}

Task<json::value> small_body(http::Exchange& exchange) {
  if (exchange.head().length.value_or(UINT64_MAX) >= 4096) co_return nullptr;
  co_return parse_json((co_await exchange.read_body()).value_or("")).value_or(nullptr);
}

// The token comes straight from the issuer, over TLS, which stands for its signature.
Result<json::value> claims_of(const std::string& token, const std::string& issuer,
                              const std::string& client, const std::string& nonce) {
  const Names parts = split(token, '.');
  const json::value claims =
      parse_json(parts.size() == 3 ? from_base64url(parts[1]).value_or("") : "").value_or(nullptr);
  const bool is_ours =
      text_in(claims, "aud") == client || oauth::Issuer{claims}.lists("aud", client);
  const bool is_live = number_in(claims, "exp") > (unix_ms() / 1000) - 60;
  if (text_in(claims, "iss") == issuer && is_ours && is_live && text_in(claims, "nonce") == nonce)
    return claims;
  return Error{Code::denied, "the provider's ID token is not for this sign-in",
               "Begin the sign-in again."};
}

}  // namespace

std::string SignIn::verifier_for(const std::string& nonce) const {
  return to_base64url(hmac_sha256(pepper_, nonce));
}

Task<Result<oauth::Issuer>> SignIn::issuer() {
  const auto permit = co_await discovering_.acquire();
  if (Clock::now() < issuer_due_) co_return issuer_;
  const auto found = co_await oauth::discover(web_, settings_.issuer);
  if (!found) co_return found;
  issuer_due_ = after(10min);
  co_return issuer_ = *found;
}

Task<Result<http::Response>> SignIn::begin(Target target) {
  const auto port = parse_integer(target.parameter("port")).value_or(0);
  const std::string challenge = target.parameter("challenge");
  if (port < 0 || port > 65'535 || challenge.size() != 43)
    co_return Error{Code::invalid_argument, "this is not how a sign-in begins",
                    "Run `paddock login`."};
  const auto provider = co_await issuer();
  const auto page = provider ? oauth::endpoint(provider->text("authorization_endpoint"))
                             : Result<Url>(provider.error());
  if (!page) co_return page.error();
  const std::string nonce = random_text(26);
  const json::object state{{"nonce", nonce},
                           {"port", port},
                           {"challenge", challenge},
                           {"workspace", target.parameter("workspace").substr(0, 64)}};
  co_return redirect(
      page->with({{"response_type", "code"},
                  {"client_id", settings_.client_id},
                  {"redirect_uri", url_ + "/auth/callback"},
                  {"scope", fmt::format("openid{}{}", settings_.needs_email() ? " email" : "",
                                        settings_.claim == "email" ? "" : " profile")},
                  {"nonce", nonce},
                  {"state", signer_.sign("oidc", state, unix_ms() + Milliseconds(15min).count())},
                  {"code_challenge", oauth::pkce_challenge(verifier_for(nonce))},
                  {"code_challenge_method", "S256"}})
          .text());
}

Task<Result<SignedIn>> SignIn::identify(Target target, std::string nonce) {
  if (target.parameter("code").empty())
    co_return oauth::refusal({{"error", target.parameter("error")},
                              {"error_description", target.parameter("error_description")}});
  const auto provider = co_await issuer();
  if (!provider) co_return provider.error();
  CO_RETURN_IF_ERROR(provider->check_response(target.parameter("iss")));
  oauth::Client client{settings_.client_id};
  if (!settings_.secret.empty()) {
    const Origin place = Origin::parse(provider->text("token_endpoint")).value_or(Origin{});
    const auto secret = co_await leases_.for_gateway(
        {default_workspace, "(sign-in)"}, settings_.secret, {place.authority.host, place.port()});
    if (!secret) co_return secret.error();
    client.secret = *secret;
    client.secret_in_body =
        provider->lists("token_endpoint_auth_methods_supported", "client_secret_post") &&
        !provider->lists("token_endpoint_auth_methods_supported", "client_secret_basic");
  }
  const Form form{{"grant_type", "authorization_code"},
                  {"code", target.parameter("code")},
                  {"redirect_uri", url_ + "/auth/callback"},
                  {"code_verifier", verifier_for(nonce)}};
  const auto tokens =
      co_await oauth::post_form(web_, provider->text("token_endpoint"), client, form);
  if (!tokens) co_return tokens.error();
  if (!text_in(*tokens, "error").empty()) co_return oauth::refusal(*tokens);
  auto claims = claims_of(text_in(*tokens, "id_token"), provider->text("issuer"), client.id, nonce);
  if (!claims) co_return claims.error();

  const bool lacks_some = text_in(*claims, settings_.claim).empty() ||
                          (settings_.needs_email() && member(*claims, "email_verified").is_null());
  if (const auto more = oauth::endpoint(provider->text("userinfo_endpoint")); more && lacks_some) {
    const WebRequest request{
        .url = *more,
        .headers = {{{"Authorization", "Bearer " + text_in(*tokens, "access_token")}}}};
    const auto response = co_await web_.send(request, mib);
    const json::value told = response ? response->document() : json::value();
    if (told.is_object() && member(told, "sub") == member(*claims, "sub"))
      add_user_info(claims->as_object(), told, settings_.claim);
  }
  co_return person_in(*claims, settings_);
}

// A person is known by their account at the provider, and only before their first sign-in by name.
Result<StringMap> SignIn::places_of(const SignedIn& person) const {
  const Accounts& accounts = accounts_;
  Error refusal{Code::denied, person.name + " has no place in this gateway",
                "An administrator can run `paddock user add`."};
  // These are the people at the gateway's own socket.
  if (person.name == "admin" || person.name.starts_with("uid-")) return refusal;

  StringMap places;  // Their name in each workspace.
  std::set<std::string> closed;
  for (const auto& [key, account] : accounts.provider_accounts.all()) {
    const auto& [where, name] = key;
    const bool is_theirs = account.issuer == person.issuer && account.subject == person.subject;
    if (is_theirs && !account.removed) places[where] = name;
    if (is_theirs || name == person.name) closed.insert(where);
    if (!is_theirs && !account.removed && name == person.name) {
      refusal = {
          Code::denied, "another account at the provider has signed in as " + name,
          "If that was yours, an administrator can run `paddock user add NAME --reset-sign-in`."};
    }
  }
  for (const auto& [key, listed] : accounts.people.all()) {
    const bool is_unclaimed = accounts.provider_accounts.find(key.first, key.second) == nullptr;
    if (key.second == person.name && is_unclaimed) places.emplace(key.first, person.name);
  }
  // It counts even if they are in another, or any administrator could draw newcomers into their
  // own.
  if (person.in_domains && accounts.workspace(settings_.workspace) &&
      !closed.contains(settings_.workspace))
    places.emplace(settings_.workspace, person.name);

  if (places.empty()) return refusal;
  return places;
}

Result<Caller> SignIn::place_of(const SignedIn& person, const std::string& workspace) const {
  const auto places = places_of(person);
  if (!places) return places.error();
  if (places->contains(workspace)) return Caller{workspace, places->at(workspace)};
  if (!workspace.empty())
    return Error{Code::denied, person.name + " has no place in the workspace " + quote(workspace),
                 "An administrator can run `paddock user add`."};
  if (places->size() == 1) return Caller{places->begin()->first, places->begin()->second};
  return Error{Code::conflict, person.name + " can be in several workspaces",
               "Add --workspace, with one of: " + join(keys_of(*places), ", ") + "."};
}

Task<Result<Caller>> SignIn::admit(SignedIn person, std::string workspace) {
  Accounts& accounts = accounts_;
  const auto permit = co_await accounts.editing.acquire();
  const auto who = place_of(person, workspace);
  if (!who) co_return who;
  if (accounts.people.find(who->workspace, who->person) == nullptr) {
    CO_RETURN_IF_ERROR(co_await accounts.people.put(who->workspace, who->person, {who->person}));
  }
  const auto known = co_await accounts.provider_accounts.put(
      who->workspace, who->person, {person.issuer, person.subject}, SIZE_MAX);
  co_return known ? who : known.error();
}

Task<Result<http::Response>> SignIn::finish(Target target) {
  const auto state = signer_.verify("oidc", target.parameter("state"), unix_ms());
  if (!state) co_return state.error();
  const auto person = co_await identify(target, text_in(*state, "nonce"));
  Result<Caller> who = person ? Result<Caller>() : person.error();
  if (person) who = co_await admit(*person, text_in(*state, "workspace"));
  const auto port = number_in(*state, "port");
  Form outcome;
  if (who) {
    json::object claims{{"workspace", who->workspace},
                        {"person", who->person},
                        {"challenge", text_in(*state, "challenge")}};
    // The key of `paddock login` lies in a file, and must not reach other workspaces.
    if (port == 0)
      claims["identity"] = encode(ProviderIdentity{person->issuer, person->subject, person->name});
    outcome.emplace_back("code",
                         signer_.sign("sign-in", claims, unix_ms() + code_lifetime.count()));
  } else {
    outcome.emplace_back("error", who.error().text());
  }
  if (port == 0) co_return redirect(url_ + "/#" + form_text(outcome));
  co_return redirect(fmt::format("http://127.0.0.1:{}/callback?{}", port, form_text(outcome)));
}

Task<Result<http::Response>> SignIn::redeem(http::Exchange& exchange) {
  const json::value body = co_await small_body(exchange);
  const auto claims = signer_.verify("sign-in", text_in(body, "code"), unix_ms());
  if (!claims) co_return claims.error();
  std::erase_if(redeemed_, [](const auto& entry) { return entry.second < Clock::now(); });
  if (oauth::pkce_challenge(text_in(body, "verifier")) != text_in(*claims, "challenge") ||
      !redeemed_.emplace(text_in(body, "code"), after(code_lifetime)).second) {
    co_return Error{Code::denied, "this code is another sign-in's, or has been used",
                    "Begin the sign-in again."};
  }
  Caller who{text_in(*claims, "workspace"), text_in(*claims, "person")};
  const auto person = accounts_.people.get(who.workspace, who.person);
  if (!person) co_return person.error();
  const auto key = co_await accounts_.add_key(
      who.workspace,
      {.person = who.person,
       .scope = person->scope,
       .label = "sign-in",
       .expires_unix_ms = unix_ms() + key_lifetime.count(),
       .signed_in_as = decode<std::optional<ProviderIdentity>>(member(*claims, "identity"))
                           .value_or(std::nullopt)});
  if (!key) co_return key.error();
  who.key = key->first.id;
  co_return co_await welcome(who, key->second);
}

Task<Result<http::Response>> SignIn::redeem_invitation(http::Exchange& exchange) {
  const json::value body = co_await small_body(exchange);
  const auto redeemed = co_await invitations_.redeem(text_in(body, "code"));
  if (!redeemed) co_return redeemed.error();
  co_return co_await welcome(redeemed->first, redeemed->second);
}

Task<http::Response> SignIn::welcome(Caller who, std::string key) {
  co_await audit_.record(who, {"sign_in", who.key, "", "ok"});
  co_return http::json_response(
      200, {{"key", key}, {"id", who.key}, {"workspace", who.workspace}, {"person", who.person}});
}

Task<> SignIn::serve(http::Exchange& exchange) {
  const std::string route = exchange.method() + " " + Target{exchange.target().segments}.text();
  Result<http::Response> response =
      Error{Code::not_found, "there is no sign-in here", "Use an API key."};
  if (route == "POST /auth/invitation") response = co_await redeem_invitation(exchange);
  if (!settings_.issuer.empty()) {
    if (route == "GET /auth") response = http::json_response(200, {{"issuer", settings_.issuer}});
    if (route == "GET /auth/login") response = co_await begin(exchange.target());
    if (route == "GET /auth/callback") response = co_await finish(exchange.target());
    if (route == "POST /auth/key") response = co_await redeem(exchange);
  }
  const bool for_a_person = route.starts_with("GET /auth/");
  if (!response)
    response = for_a_person ? http::text_response(response.error())
                            : http::error_response(response.error());
  co_await exchange.respond(std::move(*response));
}

}  // namespace paddock
