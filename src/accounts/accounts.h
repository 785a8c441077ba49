#pragma once

#include <sys/types.h>

#include <stop_token>

#include "api/caller.h"
#include "api/people.h"
#include "api/quota.h"
#include "api/workspaces.h"
#include "base/loop.h"
#include "store/collection.h"

namespace paddock {

inline constexpr auto key_prefix = "pdk_";
std::string new_key();
// The same in the form of E2B's: e2b_ and 40 hexadecimal digits.
std::string new_e2b_key();

// Who a person is at the OpenID provider.
struct ProviderIdentity {
  std::string issuer;
  std::string subject;
  std::string name;

  static void describe(Fields<ProviderIdentity>& fields);
};

// Each grant to an OAuth client is a key too, which nobody knows. Its tokens stand for that key.
struct Key {
  std::string id;
  std::string person;
  std::string scope;
  std::string label;
  std::int64_t created_unix_ms = 0;
  std::optional<std::int64_t> expires_unix_ms;
  std::string digest;
  std::optional<ProviderIdentity> signed_in_as;  // If a sign-in there has made it.
  std::string parent;          // The key with which it is revoked, if there is one.
  std::string client;          // Of a grant.
  std::int64_t refreshes = 0;  // Likewise. Only the latest refresh token is valid.

  static void describe(Fields<Key>& fields);
};

// Who a person is at the OpenID provider, from their first sign-in on. It outlasts the person, so
// that one who was removed cannot join again by signing in.
struct ProviderAccount {
  std::string issuer;
  std::string subject;
  bool removed = false;

  static void describe(Fields<ProviderAccount>& fields);
};

// Workspaces, their people, and the people's API keys, of which only digests are kept.
class Accounts {
 public:
  explicit Accounts(Store& store)
      : workspaces(store, "workspace"),
        people(store, "person"),
        provider_accounts(store, "provider account"),
        keys_(store, "key") {}

  // `first_key` is that of the gateway's administrator, and is never stored.
  Task<Result<>> load(std::string first_key);
  // From an Authorization header, or without one from the user at the other end of the gateway's
  // Unix socket. That socket's permissions admit only root and the group `paddock`.
  [[nodiscard]] Result<Caller> identify(std::optional<std::string_view> authorization,
                                        std::optional<uid_t> local_user) const;
  // For what a person's sandbox does by itself. Once they are removed, that is no more than
  // reading.
  [[nodiscard]] Caller acting_for(const std::string& workspace, const std::string& name) const;
  // For a token that stands for the caller, and can be worth no more than their key.
  [[nodiscard]] json::object claims_of(const Caller& caller) const;
  // The caller of such claims, as they are now. An error once the key or the person has gone.
  [[nodiscard]] Result<Caller> caller_in(const json::value& claims) const;
  // A stop that comes when the caller's key is revoked. An error if it has been.
  [[nodiscard]] Result<std::stop_token> revocation(const Caller& caller);
  // Gives that stop for all of a person's keys, which stay valid.
  void end_calls_of(const std::string& workspace, const std::string& person);

  [[nodiscard]] Result<Workspace> workspace(const std::string& name) const;
  // The limits that bind a person, each with its holder in words: the workspace's, then their own.
  [[nodiscard]] std::array<std::pair<Quota, std::string>, 2> quotas(
      const std::string& workspace, const std::string& person) const;
  [[nodiscard]] Result<> expect_feature(const Caller& caller, std::string_view feature) const;

  // Gives its record, and the key itself.
  Task<Result<std::pair<Key, std::string>>> add_key(std::string workspace, Key key,
                                                    std::string secret = new_key());
  Task<Result<Key>> revoke_key(std::string workspace, std::string id);
  // Counts one more, and gives the key as it is then. Fails unless there were `so_far`.
  Task<Result<Key>> count_refresh(std::string workspace, std::string id, std::int64_t so_far);
  [[nodiscard]] const Collection<Key>& keys() const { return keys_; }
  // With their keys.
  Task<Result<Person>> remove_person(std::string workspace, std::string name);

  Collection<Workspace> workspaces;  // All under the empty workspace.
  Collection<Person> people;
  Collection<ProviderAccount> provider_accounts;  // Under the names of their people.
  // Whoever reads one of these records in order to change it holds this meanwhile.
  Semaphore editing;

 private:
  [[nodiscard]] Caller local_caller(const std::string& name) const;
  [[nodiscard]] Result<Caller> holder_of(const std::string& workspace,
                                         const std::string& key_id) const;

  Collection<Key> keys_;
  std::string first_digest_;
  std::map<std::string, Collection<Key>::Key> by_digest_;
  std::map<std::string, std::stop_source> revocations_;
  Semaphore changing_keys_;  // Or a refresh could write back a key that is being revoked.
};

// Such as a login or an email address, in lowercase.
Result<std::string> person_name(std::string_view text);

}  // namespace paddock
