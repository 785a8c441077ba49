#pragma once

#include "base/fields.h"
#include "base/loop.h"
#include "store/store.h"

namespace paddock {

// The gateway's private keys. As the vault's values are, they are sealed with a key that is not in
// the database.
class Keyring {
 public:
  Keyring(Store& store, std::string vault_key) : store_(store), vault_key_(std::move(vault_key)) {}

  // Also seals the keys of a database of version 1. Load the vault first, which shows that its key
  // is the right one.
  Task<Result<>> load();

  [[nodiscard]] const StringMap& keys() const { return keys_; }
  // Makes the key at its first use.
  Task<Result<std::string>> key(std::string name, std::function<std::string()> make);
  Task<Result<>> change(StringMap added, std::vector<std::string> removed = {});

  // For what another record holds. It opens only under the same label.
  [[nodiscard]] std::string seal(std::string_view label, std::string_view plain) const;
  [[nodiscard]] Result<std::string> unseal(std::string_view label, std::string_view sealed) const;

 private:
  [[nodiscard]] Store::Statement storing(const std::string& name, const std::string& key) const;
  Task<Result<>> seal_clear_keys();
  Task<Result<>> erase_clear_copies();

  Store& store_;
  std::string vault_key_;
  StringMap keys_;
  Semaphore making_;
};

inline std::string ssh_key_label(const std::string& sandbox_id) { return "ssh " + sandbox_id; }

}  // namespace paddock
