#include "accounts/accounts.h"

#include "base/clock.h"
#include "base/ids.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

constexpr auto first_key_id = "first";

bool is_live(const Key* key) {
  return key != nullptr && key->expires_unix_ms.value_or(INT64_MAX) > unix_ms();
}

Error invalid_key() {
  return {Code::unauthenticated, "the API key is not valid",
          "It may have expired or been revoked. Run `paddock login`, or ask for another."};
}

}  // namespace

void Key::describe(Fields<Key>& fields) {
  fields.required("id", &Key::id);
  fields.required("person", &Key::person);
  fields.required("scope", &Key::scope);
  fields.optional("label", &Key::label);
  fields.required("created_unix_ms", &Key::created_unix_ms);
  fields.optional("expires_unix_ms", &Key::expires_unix_ms);
  fields.required("digest", &Key::digest);
  fields.optional("signed_in_as", &Key::signed_in_as);
  fields.optional("parent", &Key::parent);
  fields.optional("client", &Key::client);
  fields.optional("refreshes", &Key::refreshes);
}

void ProviderIdentity::describe(Fields<ProviderIdentity>& fields) {
  fields.required("issuer", &ProviderIdentity::issuer);
  fields.required("subject", &ProviderIdentity::subject);
  fields.required("name", &ProviderIdentity::name);
}

void ProviderAccount::describe(Fields<ProviderAccount>& fields) {
  fields.optional("issuer", &ProviderAccount::issuer);
  fields.optional("subject", &ProviderAccount::subject);
  fields.optional("removed", &ProviderAccount::removed);
}

std::string new_key() { return key_prefix + random_text(40); }

std::string new_e2b_key() { return "e2b_" + sha256(new_key()).substr(0, 40); }

Result<std::string> person_name(std::string_view text) {
  const std::string name = lowercase(trim(text));
  if (!name.empty() && name.size() <= 254 &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789@._+-'") == std::string::npos)
    return name;
  return Error{Code::invalid_argument, quote(text) + " is not a person's name",
               "Use a login or an email address."};
}

Task<Result<>> Accounts::load(std::string first_key) {
  first_digest_ = sha256(first_key);
  auto loaded = co_await workspaces.load();
  if (loaded) loaded = co_await people.load();
  if (loaded) loaded = co_await provider_accounts.load();
  if (loaded) loaded = co_await keys_.load();
  for (const auto& [where, key] : keys_.all()) by_digest_[key.digest] = where;
  if (!loaded || workspaces.find("", default_workspace) != nullptr) co_return loaded;
  const auto first = co_await people.put(default_workspace, "admin", {"admin", "admin"});
  if (!first) co_return first.error();
  const auto made = co_await workspaces.put("", default_workspace, {default_workspace});
  co_return made ? Result<>() : made.error();
}

Result<Caller> Accounts::identify(std::optional<std::string_view> authorization,
                                  std::optional<uid_t> local_user) const {
  if (!authorization) {
    if (!local_user)
      return Error{
          Code::unauthenticated, "no API key was sent",
          "Send `Authorization: Bearer KEY`. The first key is in admin.token in the state folder."};
    return local_caller(*local_user == 0 ? "admin" : "uid-" + std::to_string(*local_user));
  }
  // The time that a look-up takes tells only about the digest of a guess.
  const auto words = split(*authorization, ' ');
  const std::string digest =
      words.size() == 2 && lowercase(words[0]) == "bearer" ? sha256(words[1]) : "";
  if (digest == first_digest_)
    return Caller{default_workspace, "admin", Scope::admin, first_key_id};
  const auto found = by_digest_.find(digest);
  if (found == by_digest_.end()) return invalid_key();
  return holder_of(found->second.first, found->second.second);
}

Caller Accounts::local_caller(const std::string& name) const {
  if (name == "admin") return {default_workspace, name, Scope::admin};
  const Person* person = people.find(default_workspace, name);
  return {default_workspace, name, person != nullptr ? scope_named(person->scope) : Scope::full};
}

Result<Caller> Accounts::holder_of(const std::string& workspace, const std::string& key_id) const {
  const Key* key = keys_.find(workspace, key_id);
  const bool is_valid =
      is_live(key) && (key->parent.empty() || is_live(keys_.find(workspace, key->parent)));
  const Person* person = is_valid ? people.find(workspace, key->person) : nullptr;
  if (person == nullptr) return invalid_key();
  return Caller{workspace, key->person,
                std::min(scope_named(key->scope), scope_named(person->scope)), key_id};
}

json::object Accounts::claims_of(const Caller& caller) const {
  if (caller.key.empty()) return {{"local", caller.person}};
  // The first key keeps its id when it is replaced.
  if (caller.key == first_key_id) return {{"first", sha256(first_digest_)}};
  return {{"workspace", caller.workspace}, {"key", caller.key}};
}

Result<Caller> Accounts::caller_in(const json::value& claims) const {
  if (member(claims, "local").is_string()) return local_caller(text_in(claims, "local"));
  if (text_in(claims, "first") == sha256(first_digest_))
    return Caller{default_workspace, "admin", Scope::admin, first_key_id};
  return holder_of(text_in(claims, "workspace"), text_in(claims, "key"));
}

Caller Accounts::acting_for(const std::string& workspace, const std::string& name) const {
  if (const Person* person = people.find(workspace, name))
    return {workspace, name, std::min(scope_named(person->scope), Scope::sandboxes)};
  const bool is_local =
      workspace == default_workspace && (name == "admin" || name.starts_with("uid-"));
  return {workspace, name, is_local ? Scope::sandboxes : Scope::read_only};
}

Result<std::stop_token> Accounts::revocation(const Caller& caller) {
  if (caller.key.empty() || caller.key == first_key_id) return std::stop_token();
  if (!is_live(keys_.find(caller.workspace, caller.key))) return invalid_key();
  return revocations_[caller.key].get_token();
}

void Accounts::end_calls_of(const std::string& workspace, const std::string& person) {
  for (const auto& [place, key] : keys_.all()) {
    if (place.first != workspace || key.person != person) continue;
    if (const auto calls = revocations_.extract(key.id)) calls.mapped().request_stop();
  }
}

Result<Workspace> Accounts::workspace(const std::string& name) const {
  auto found = workspaces.get("", name);
  if (found && found->removed)
    return Error{Code::not_found, "the workspace " + name + " was removed",
                 "Its name cannot be used again."};
  return found;
}

std::array<std::pair<Quota, std::string>, 2> Accounts::quotas(const std::string& workspace,
                                                              const std::string& person) const {
  const Workspace whole = workspaces.get("", workspace).value_or(Workspace{});
  const Person* one = people.find(workspace, person);
  return {{{whole.limits, "the workspace " + workspace},
           {one != nullptr ? one->limits.over(whole.person_limits) : whole.person_limits,
            "the person " + person}}};
}

Result<> Accounts::expect_feature(const Caller& caller, std::string_view feature) const {
  for (const auto& [quota, holder] : quotas(caller.workspace, caller.person)) {
    RETURN_IF_ERROR(quota.expect(feature, holder));
  }
  return {};
}

Task<Result<std::pair<Key, std::string>>> Accounts::add_key(std::string workspace, Key key,
                                                            std::string secret) {
  std::int64_t held = 0;
  std::int64_t siblings = 0;
  for (const Key& old : keys_.list(workspace)) {
    if (!is_live(&old)) std::ignore = co_await revoke_key(workspace, old.id);
    // Clients' grants count apart, so that they cannot keep a person from signing in.
    if (is_live(&old) && old.person == key.person && old.client.empty() == key.client.empty())
      ++held;
    if (is_live(&old) && !key.parent.empty() && old.parent == key.parent) ++siblings;
  }
  if (siblings >= 10 && !key.client.empty())
    co_return Error{Code::exhausted, "this key has let in 10 clients", "Revoke some of them."};
  if (held >= 200) co_return Error{Code::exhausted, key.person + " has 200 keys", "Revoke some."};

  key.id = new_id("key");
  key.created_unix_ms = unix_ms();
  key.digest = sha256(secret);
  CO_RETURN_IF_ERROR(co_await keys_.put(workspace, key.id, key));
  by_digest_[key.digest] = {workspace, key.id};
  co_return std::pair(key, secret);
}

Task<Result<Key>> Accounts::revoke_key(std::string workspace, std::string id) {
  for (const Key& child : keys_.list(workspace)) {
    if (!id.empty() && child.parent == id) std::ignore = co_await revoke_key(workspace, child.id);
  }
  const auto permit = co_await changing_keys_.acquire();
  const auto key = co_await keys_.remove(std::move(workspace), id);
  if (!key) co_return key;
  by_digest_.erase(key->digest);
  if (const auto calls = revocations_.extract(id)) calls.mapped().request_stop();
  co_return key;
}

Task<Result<Key>> Accounts::count_refresh(std::string workspace, std::string id,
                                          std::int64_t so_far) {
  const auto permit = co_await changing_keys_.acquire();
  CO_RETURN_IF_ERROR(holder_of(workspace, id));
  Key key = *keys_.find(workspace, id);
  if (key.refreshes++ != so_far) co_return invalid_key();
  co_return co_await keys_.put(std::move(workspace), std::move(id), std::move(key));
}

Task<Result<Person>> Accounts::remove_person(std::string workspace, std::string name) {
  const auto permit = co_await editing.acquire();
  CO_RETURN_IF_ERROR(people.get(workspace, name));
  ProviderAccount account = provider_accounts.get(workspace, name).value_or(ProviderAccount{});
  account.removed = true;
  CO_RETURN_IF_ERROR(co_await provider_accounts.put(workspace, name, account, SIZE_MAX));
  for (const Key& key : keys_.list(workspace)) {
    // One may have gone with its parent.
    if (key.person != name || keys_.find(workspace, key.id) == nullptr) continue;
    CO_RETURN_IF_ERROR(co_await revoke_key(workspace, key.id));
  }
  co_return co_await people.remove(std::move(workspace), std::move(name));
}

}  // namespace paddock
