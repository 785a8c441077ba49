#include "accounts/keyring.h"

#include "base/log.h"
#include "crypto/base64.h"
#include "crypto/seal.h"

namespace paddock {

std::string Keyring::seal(std::string_view label, std::string_view plain) const {
  return to_base64(paddock::seal(vault_key_, label, plain));
}

Result<std::string> Keyring::unseal(std::string_view label, std::string_view sealed) const {
  auto plain = paddock::unseal(vault_key_, label, from_base64(sealed).value_or(""));
  if (plain) return std::move(*plain);
  return Error{Code::conflict, "the gateway's keys do not open with vault.key",
               "Restore that file of the state folder from a backup."};
}

Store::Statement Keyring::storing(const std::string& name, const std::string& key) const {
  return {"INSERT INTO keyring (name, sealed) VALUES (?, ?)", {name, seal("keyring " + name, key)}};
}

Task<Result<>> Keyring::seal_clear_keys() {
  const auto own = co_await store_.query({"SELECT name, value FROM clear_keyring"});
  const auto ssh = co_await store_.query(
      {"SELECT id, json_extract(record, '$.ssh.client') AS client, json_extract(record, "
       "'$.ssh.host') FROM sandboxes WHERE client LIKE '-----BEGIN%'"});
  if (!own || !ssh) co_return (own ? ssh : own).error();

  std::vector<Store::Statement> statements{{"DELETE FROM clear_keyring"}};
  for (const auto& row : *own) statements.push_back(storing(row[0], row[1]));
  for (const auto& row : *ssh) {
    const std::string label = ssh_key_label(row[0]);
    statements.push_back(
        {"UPDATE sandboxes SET record = json_set(record, '$.ssh.client', ?, '$.ssh.host', ?) WHERE "
         "id = ?",
         {seal(label, row[1]), seal(label, row[2]), row[0]}});
  }
  co_return co_await store_.change(std::move(statements));
}

// Free pages and the log hold old rows, also those of sandboxes that were deleted long ago.
Task<Result<>> Keyring::erase_clear_copies() {
  CO_RETURN_IF_ERROR(co_await store_.query({"VACUUM"}));
  const auto written = co_await store_.query({"PRAGMA wal_checkpoint(TRUNCATE)"});
  if (!written) co_return written.error();
  if (written->at(0).at(0) != "0")
    co_return Error{Code::conflict, "another program has the database open", {}};
  const Store::Statement drop{"DROP TABLE clear_keyring"};
  co_return co_await store_.change({drop});
}

Task<Result<>> Keyring::load() {
  const auto old =
      co_await store_.query({"SELECT 1 FROM sqlite_schema WHERE name = 'clear_keyring'"});
  if (!old) co_return old.error();
  if (!old->empty()) {
    CO_RETURN_IF_ERROR(co_await seal_clear_keys());
    // A full disk must not keep the gateway from starting: deleting sandboxes is how room is made.
    if (auto erased = co_await erase_clear_copies(); !erased)
      log("clear copies of keys stay in the database until the next start: {}",
          erased.error().cause);
  }

  const auto rows = co_await store_.query({"SELECT name, sealed FROM keyring"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    auto opened = unseal("keyring " + row[0], row[1]);
    if (!opened) co_return opened.error();
    keys_[row[0]] = std::move(*opened);
  }
  co_return Result<>();
}

Task<Result<std::string>> Keyring::key(std::string name, std::function<std::string()> make) {
  const auto permit = co_await making_.acquire();
  if (!keys_.contains(name)) {
    const StringMap made{{name, make()}};
    CO_RETURN_IF_ERROR(co_await change(made));
  }
  co_return keys_.at(name);
}

Task<Result<>> Keyring::change(StringMap added, std::vector<std::string> removed) {
  std::vector<Store::Statement> statements;
  for (const auto& [name, value] : added) statements.push_back(storing(name, value));
  for (const auto& name : removed)
    statements.push_back({"DELETE FROM keyring WHERE name = ?", {name}});
  CO_RETURN_IF_ERROR(co_await store_.change(std::move(statements)));
  keys_.merge(added);
  for (const auto& name : removed) keys_.erase(name);
  co_return Result<>();
}

}  // namespace paddock
