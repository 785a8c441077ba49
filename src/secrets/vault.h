#pragma once

#include "accounts/caller.h"
#include "base/fields.h"
#include "base/loop.h"
#include "secrets/matrix.h"
#include "store/store.h"

namespace paddock {

// All of a secret but its value.
struct SecretRules {
  std::string name;
  Strings hosts;
  Strings modes;
  bool personal = false;

  template <class Record>
  static void describe(Fields<Record>& fields) {
    fields.required("name", &SecretRules::name, "As a variable is named.").max_bytes(100);
    fields
        .optional("hosts", &SecretRules::hosts,
                  "Where proxy, git-askpass and package-config may send it: NAME or *.NAME, with "
                  ":PORT unless that is 443.")
        .max_bytes(4000);
    fields.optional("modes", &SecretRules::modes, "How it may be delivered. Default: proxy alone.")
        .max_bytes(200);
    fields.optional("personal", &SecretRules::personal,
                    "It is yours alone, and takes the place of the workspace's of that name.");
  }
};

struct Secret : SecretRules {
  std::string value;
};

inline constexpr std::size_t min_secret_bytes = 6;
inline constexpr std::size_t max_secret_bytes = 16'384;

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
  [[nodiscard]] Result<> check_standing(const Caller& owner, const StringMap& variables) const;

 private:
  using Key = std::pair<std::string, std::string>;  // The name, and the person if it is personal.

  using Shelf = std::map<Key, Secret>;

  [[nodiscard]] const Shelf& shelf_of(const std::string& workspace) const;

  Store& store_;
  std::string key_;
  std::map<std::string, Shelf> shelves_;
  Semaphore changing_;
};

}  // namespace paddock
