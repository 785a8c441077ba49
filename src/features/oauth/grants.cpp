#include "features/oauth/grants.h"

#include "crypto/sha256.h"
#include "features/oauth/redirects.h"

namespace paddock {
namespace {

constexpr Milliseconds request_lifetime = 15min;
constexpr auto consent_lifetime = 2min;
constexpr Milliseconds access_lifetime = 1h;
constexpr Milliseconds grant_lifetime = 90 * 24h;
// The provider is asked again as often as for the console.
constexpr Milliseconds provider_grant_lifetime = 30 * 24h;
// A client with several calls under way refreshes for each. An answer is held this long, and those
// who ask meanwhile share it. Whoever comes later could have had the new token.
constexpr auto refresh_gathering = 500ms;
constexpr std::ptrdiff_t max_open_consents = 20;  // Of one person.

// Each is also the purpose for which its tokens are signed.
constexpr std::string_view access_prefix = "pda_";
constexpr std::string_view refresh_prefix = "pdr_";

Error invalid_grant(std::string cause) {
  return {Code::denied, std::move(cause), "Sign in again."};
}

SignedIn as_signed_in(const ProviderIdentity& identity) {
  return {identity.issuer, identity.subject, identity.name};
}

}  // namespace

void AuthorizationRequest::describe(Fields<AuthorizationRequest>& fields) {
  fields.required("issuer", &AuthorizationRequest::issuer);
  fields.required("client_id", &AuthorizationRequest::client_id);
  fields.required("client_name", &AuthorizationRequest::client_name);
  fields.required("redirect_uri", &AuthorizationRequest::redirect_uri);
  fields.required("state", &AuthorizationRequest::state);
  fields.required("challenge", &AuthorizationRequest::challenge);
  fields.required("scope", &AuthorizationRequest::scope);
}

std::string AuthorizationRequest::answered(Form parameters) const {
  if (!state.empty()) parameters.emplace_back("state", state);
  parameters.emplace_back("iss", issuer);
  return with_parameters(redirect_uri, parameters);
}

std::string Grants::sign_request(const AuthorizationRequest& request) const {
  return signer_.sign("authorization", encode(request).as_object(),
                      unix_ms() + request_lifetime.count());
}

Result<AuthorizationRequest> Grants::verify_request(std::string_view request) const {
  const auto claims = signer_.verify("authorization", request, unix_ms());
  if (!claims)
    return Error{Code::invalid_argument, claims.error().cause, "Connect from the client again."};
  return decode<AuthorizationRequest>(*claims);
}

// A key proves who its holder is in its own workspace only, since that one's administrators can
// make keys for any name. A sign-in at the provider proves more, and the gateway's administrators
// can make keys anywhere.
std::vector<api::WorkspaceChoice> Grants::choices_of(const Caller& caller) const {
  std::vector<api::WorkspaceChoice> choices{
      {caller.workspace, caller.person, std::string(scope_name(caller.scope))}};
  StringMap places;
  if (const Key* key = accounts_.keys().find(caller.workspace, caller.key);
      key != nullptr && key->signed_in_as)
    places = sign_in_.places_of(as_signed_in(*key->signed_in_as)).value_or(StringMap());
  if (expect_gateway_admin(caller)) {
    for (const Workspace& workspace : accounts_.workspaces.list(""))
      places.emplace(workspace.name, caller.person);
  }
  for (const auto& [workspace, name] : places) {
    const Person* person = accounts_.people.find(workspace, name);
    if (person != nullptr && workspace != caller.workspace)
      choices.push_back({workspace, name, person->scope});
  }
  return choices;
}

// A key must not get through a grant what it could not get by making a key.
Key Grants::limited_by(const Caller& caller) const {
  Key grant{.expires_unix_ms = unix_ms() + grant_lifetime.count()};
  const Key* own = accounts_.keys().find(caller.workspace, caller.key);
  if (own != nullptr && own->signed_in_as)
    grant.expires_unix_ms = unix_ms() + provider_grant_lifetime.count();
  if (own == nullptr || own->signed_in_as || caller.scope == Scope::admin) return grant;
  grant.expires_unix_ms =
      std::min(unix_ms() + grant_lifetime.count(), own->expires_unix_ms.value_or(INT64_MAX));
  if (caller.scope < Scope::full) grant.parent = caller.key;
  return grant;
}

Result<api::GetAuthorization::Reply> Grants::describe(const Caller& caller,
                                                      std::string_view request) const {
  const auto asked = verify_request(request);
  if (!asked) return asked.error();
  return api::GetAuthorization::Reply{
      asked->client_name,
      asked->client_id.starts_with("https://") ? asked->client_id : "",
      asked->redirect_uri,
      is_loopback_uri(asked->redirect_uri),
      asked->scope,
      choices_of(caller),
      format_time(limited_by(caller).expires_unix_ms.value_or(0))};
}

Task<Result<>> Grants::admit(Caller caller, api::WorkspaceChoice choice) {
  const Key* key = accounts_.keys().find(caller.workspace, caller.key);
  if (key != nullptr && key->signed_in_as && choice.name != caller.workspace &&
      !expect_gateway_admin(caller))
    CO_RETURN_IF_ERROR(co_await sign_in_.admit(as_signed_in(*key->signed_in_as), choice.name));
  CO_RETURN_IF_ERROR(accounts_.people.get(choice.name, choice.person));
  co_return Result<>();
}

Task<Result<api::AnswerAuthorization::Reply>> Grants::answer(Caller caller,
                                                             api::AnswerAuthorization answer) {
  const auto asked = verify_request(answer.request);
  if (!asked) co_return asked.error();
  if (!answer.allow)
    co_return api::AnswerAuthorization::Reply{asked->client_name,
                                              asked->answered({{"error", "access_denied"}})};

  const auto choices = choices_of(caller);
  const auto choice =
      std::ranges::find(choices, answer.workspace.empty() ? caller.workspace : answer.workspace,
                        &api::WorkspaceChoice::name);
  if (choice == choices.end() || scope_named(answer.scope) > scope_named(choice->most_scope))
    co_return Error{Code::denied, "that is more than you may do yourself",
                    "Choose your own workspace, or a lesser scope."};
  CO_RETURN_IF_ERROR(co_await admit(caller, *choice));

  std::erase_if(consents_, [](const auto& entry) { return entry.second->expires < Clock::now(); });
  if (std::ranges::count_if(consents_, [&](const auto& entry) {
        return entry.second->given_by == caller && !entry.second->used;
      }) >= max_open_consents)
    co_return Error{Code::exhausted, "20 clients have yet to fetch their tokens",
                    "Try again in two minutes."};
  Key key = limited_by(caller);
  key.person = choice->person;
  key.scope = answer.scope;
  key.label = asked->client_name;
  key.client = asked->client_id;
  const std::string code = random_text(40);
  consents_[sha256(code)] =
      std::make_shared<Consent>(*asked, caller, choice->name, key, after(consent_lifetime));
  co_return api::AnswerAuthorization::Reply{asked->client_name, asked->answered({{"code", code}})};
}

json::object Grants::tokens_for(const std::string& issuer, const std::string& workspace,
                                const Key& key) const {
  const json::object claims{
      {"iss", issuer}, {"workspace", workspace}, {"key", key.id}, {"refreshes", key.refreshes}};
  const auto token = [&](std::string_view prefix, std::int64_t until) {
    return std::string(prefix) + signer_.sign(prefix, claims, until);
  };
  return {{"access_token", token(access_prefix, unix_ms() + access_lifetime.count())},
          {"token_type", "Bearer"},
          {"expires_in", access_lifetime / 1s},
          {"refresh_token", token(refresh_prefix, key.expires_unix_ms.value_or(0))},
          {"scope", key.scope}};
}

// Null unless it is a token of that kind which has not expired.
json::value Grants::claims_in(std::string_view prefix, std::string_view token) const {
  if (!token.starts_with(prefix)) return nullptr;
  return signer_.verify(prefix, token.substr(prefix.size()), unix_ms()).value_or(nullptr);
}

// Two parties have held it, and nothing says which is the client.
Task<> Grants::revoke_stolen(std::string workspace, std::string id, std::string what) {
  if (const auto key = co_await accounts_.revoke_key(workspace, id))
    co_await audit_.record({workspace, key->person},
                           {"key_revoke", id, what + " was used twice", "ok"});
}

Task<Result<json::object>> Grants::redeem(std::string issuer, Target form) {
  const auto found = consents_.find(sha256(form.parameter("code")));
  if (found == consents_.end() || found->second->expires < Clock::now())
    co_return invalid_grant("the code is unknown, or has expired");
  const std::shared_ptr<Consent> consent = found->second;
  const AuthorizationRequest& request = consent->request;
  const std::string redirect_uri = form.parameter("redirect_uri");
  if (request.issuer != issuer || request.client_id != form.parameter("client_id") ||
      (!redirect_uri.empty() && redirect_uri != request.redirect_uri))
    co_return invalid_grant("the code is for another client or redirect_uri");
  if (!same_secret(oauth::pkce_challenge(form.parameter("code_verifier")), request.challenge))
    co_return invalid_grant("the code_verifier does not match");
  // First, so that a second use finds the key that the first has made.
  const auto permit = co_await accounts_.editing.acquire();
  if (std::exchange(consent->used, true)) {
    co_await revoke_stolen(consent->workspace, consent->key.id, "its code");
    co_return invalid_grant("the code has been used");
  }

  if (!accounts_.revocation(consent->given_by) ||
      accounts_.people.find(consent->workspace, consent->key.person) == nullptr)
    co_return invalid_grant("the person who agreed has signed out");
  const auto made = co_await accounts_.add_key(consent->workspace, consent->key);
  if (!made) co_return made.error();
  const Key& key = consent->key = made->first;
  co_await audit_.record({consent->workspace, key.person, {}, key.id},
                         {"sign_in", key.id, key.label + " " + key.client, "ok"});
  co_return tokens_for(issuer, consent->workspace, key);
}

Task<Result<json::object>> Grants::rotate(std::string issuer, std::string workspace, std::string id,
                                          std::int64_t number) {
  co_await sleep_for(refresh_gathering);
  const auto key = co_await accounts_.count_refresh(workspace, id, number);
  if (key) co_return tokens_for(issuer, workspace, *key);
  co_return key.error().code == Code::unauthenticated ? invalid_grant("the grant has ended")
                                                      : key.error();
}

Task<Result<json::object>> Grants::refresh(std::string issuer, Target form) {
  const json::value claims = claims_in(refresh_prefix, form.parameter("refresh_token"));
  const std::string workspace = text_in(claims, "workspace");
  const std::string id = text_in(claims, "key");
  const std::int64_t number = number_in(claims, "refreshes");
  const Key* key = accounts_.keys().find(workspace, id);
  const std::string client = form.parameter("client_id");
  if (key == nullptr || text_in(claims, "iss") != issuer ||
      (!client.empty() && client != key->client))
    co_return invalid_grant("the refresh token is not valid");

  if (const auto found = refreshing_.find(id);
      found != refreshing_.end() && found->second->number == number) {
    const std::shared_ptr<Refresh> running = found->second;
    while (!running->outcome) co_await running->done.wait();
    co_return *running->outcome;
  }
  if (key->refreshes != number) {
    co_await revoke_stolen(workspace, id, "a refresh token");
    co_return invalid_grant("the refresh token has been used");
  }
  const auto running = refreshing_[id] = std::make_shared<Refresh>();
  running->number = number;
  auto tokens = co_await rotate(std::move(issuer), workspace, id, number);
  running->outcome = tokens;
  running->done.notify();
  refreshing_.erase(id);
  co_return tokens;
}

Task<Result<>> Grants::revoke(std::string token) {
  const json::value claims =
      claims_in(is_access_token(token) ? access_prefix : refresh_prefix, token);
  const auto key =
      co_await accounts_.revoke_key(text_in(claims, "workspace"), text_in(claims, "key"));
  if (!key) co_return key.error().code == Code::not_found ? Result<>() : key.error();
  co_await audit_.record({text_in(claims, "workspace"), key->person},
                         {"key_revoke", key->id, "by its client", "ok"});
  co_return Result<>();
}

bool Grants::is_access_token(std::string_view token) { return token.starts_with(access_prefix); }

Result<Caller> Grants::identify(const std::string& issuer, std::string_view access_token) const {
  const json::value claims = claims_in(access_prefix, access_token);
  auto caller = accounts_.caller_in(claims);
  if (caller && text_in(claims, "iss") == issuer) return caller;
  return Error{Code::unauthenticated,
               "the access token has expired or been revoked, or is for another address",
               "Refresh it, or sign in again."};
}

}  // namespace paddock
