#pragma once

#include "api/caller.h"
#include "api/secrets.h"
#include "base/fields.h"
#include "base/loop.h"
#include "features/secrets/matrix.h"
#include "store/store.h"

namespace paddock {

// Encrypted in the database, with a key that is not in it. Nothing hands a value back to a caller.
class Vault {
 public:
  Vault(Store& store, std::string key) : store_(store), key_(std::move(key)) {}

  Task<Result<>> load();
  Task<Result<SecretRules>> set(Caller caller, Secret secret);
  Task<Result<SecretRules>> remove(Caller caller, std::string name, bool personal);

  // For the gateway's own, whose names have a colon. They are not listed, and no wish can name one.
  Task<Result<SecretRules>> keep(Caller caller, Secret secret);
  // `whose` is empty for a secret of the whole workspace.
  Task<Result<>> remove_all(
      std::string workspace,
      std::function<bool(const std::string& name, const std::string& whose)> doomed);

  [[nodiscard]] std::vector<SecretRules> list(const Caller& caller) const;
  // The caller's own, or else the workspace's.
  [[nodiscard]] std::optional<Secret> find(const Caller& caller, const std::string& name) const;

  // The launch guarantee: none of these may be a managed secret, by its name or its value.
  [[nodiscard]] Result<> check_variables(const Caller& owner, const StringMap& variables) const;

  AsyncCondition secret_removed;

 private:
  using Key = std::pair<std::string, std::string>;  // The name, and the person if it is personal.

  using Group = std::map<Key, Secret>;

  [[nodiscard]] const Group& group_of(const std::string& workspace) const;

  Store& store_;
  std::string key_;
  std::map<std::string, Group> groups_;
  Semaphore changing_;
};

}  // namespace paddock
