#include "features/secrets/vault.h"

#include <fmt/core.h>

#include <algorithm>

#include "crypto/base64.h"
#include "crypto/seal.h"

namespace paddock {
namespace {

constexpr std::size_t max_secrets = 500;

bool is_ours(const std::string& name) { return name.find(':') != std::string::npos; }

Store::Statement deleting(const std::string& workspace,
                          const std::pair<std::string, std::string>& key) {
  return {"DELETE FROM secrets WHERE workspace = ? AND name = ? AND person = ?",
          {workspace, key.first, key.second}};
}

// The rules are sealed in too, so that the database cannot send a value to another host.
std::string label_of(const std::string& workspace, const std::string& person,
                     const std::string& rules) {
  return to_text(json::array{workspace, person, rules});
}

Result<> normalize(Secret& secret) {
  const auto in_name = [&](unsigned char c) {
    return c == '_' || std::isalnum(c) != 0 || (secret.any_host && (c == '-' || c == '.'));
  };
  if (secret.name.empty() || !std::ranges::all_of(secret.name, in_name) ||
      (secret.name[0] <= '9' && !secret.any_host)) {
    return Error{Code::invalid_argument, "that is not a secret's name",
                 "Use letters, digits and underscores, as in GITHUB_TOKEN."};
  }
  if (secret.value.size() < min_secret_bytes || secret.value.size() > max_secret_bytes ||
      secret.value.find('\0') != std::string::npos) {
    return Error{Code::invalid_argument, "a secret is text of 6 bytes to 16 KiB",
                 "A shorter one could not be masked."};
  }
  if (secret.modes.empty()) secret.modes = {"proxy"};
  for (const auto& name : secret.modes) {
    const auto mode = parse_enum<SecretMode>("mode", name);
    if (!mode) return mode.error();
    if (*mode == SecretMode::host_exec)
      return Error{Code::denied, "a secret of the mode host-exec has a command in place of a value",
                   "Define it in the settings file."};
    if (secret.hosts.empty() &&
        ((*mode == SecretMode::proxy && !secret.any_host) || *mode == SecretMode::git_askpass ||
         *mode == SecretMode::package_config)) {
      return Error{Code::invalid_argument,
                   "the mode " + name + " needs the hosts that the secret is for",
                   "Name one, as with --host api.example.com."};
    }
  }
  for (auto& host : secret.hosts) {
    auto normal = normal_secret_host(host);
    if (!normal) return normal.error();
    host = std::move(*normal);
  }
  return {};
}

}  // namespace

Task<Result<>> Vault::load() {
  const auto rows = co_await store_.query({"SELECT workspace, person, rules, sealed FROM secrets"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    const auto rules = decode_text<SecretRules>(row[2]);
    const auto value =
        unseal(key_, label_of(row[0], row[1], row[2]), from_base64(row[3]).value_or(""));
    if (!rules || !value)
      co_return Error{Code::conflict, "the vault does not open with vault.key",
                      "Restore that file of the state folder from a backup."};
    groups_[row[0]][{rules->name, row[1]}] = {*rules, *value};
  }
  co_return Result<>();
}

const Vault::Group& Vault::group_of(const std::string& workspace) const {
  static const Group empty;
  const auto found = groups_.find(workspace);
  return found == groups_.end() ? empty : found->second;
}

Task<Result<SecretRules>> Vault::set(Caller caller, Secret secret) {
  CO_RETURN_IF_ERROR(normalize(secret));
  if (list(caller).size() >= max_secrets && !find(caller, secret.name))
    co_return Error{Code::exhausted, "you have 500 secrets, with the workspace's", "Remove some."};
  secret.version = 1;
  secret.created_at = secret.updated_at = format_time(unix_ms());
  const Group& group = group_of(caller.workspace);
  if (const auto old = group.find({secret.name, secret.personal ? caller.person : ""});
      old != group.end()) {
    secret.version = old->second.version.value_or(1) + 1;
    secret.created_at = old->second.created_at;
  }
  co_return co_await keep(std::move(caller), std::move(secret));
}

Task<Result<SecretRules>> Vault::keep(Caller caller, Secret secret) {
  const auto permit = co_await changing_.acquire();
  auto& secrets = groups_[caller.workspace];
  const Key key{secret.name, secret.personal ? caller.person : ""};

  const std::string rules = to_text(encode<SecretRules>(secret));
  const Store::Statement replace{
      "REPLACE INTO secrets (workspace, name, person, rules, sealed) VALUES (?, ?, ?, ?, ?)",
      {caller.workspace, key.first, key.second, rules,
       to_base64(seal(key_, label_of(caller.workspace, key.second, rules), secret.value))}};
  CO_RETURN_IF_ERROR(co_await store_.change({replace}));
  co_return static_cast<const SecretRules&>(secrets[key] = std::move(secret));
}

Task<Result<SecretRules>> Vault::remove(Caller caller, std::string name, bool personal) {
  const auto permit = co_await changing_.acquire();
  auto& secrets = groups_[caller.workspace];
  const Key key{name, personal ? caller.person : ""};
  if (!secrets.contains(key) || is_ours(name))
    co_return Error{
        Code::not_found,
        fmt::format("there is no {} secret {}", personal ? "personal" : "shared", quote(name)),
        "List them."};
  CO_RETURN_IF_ERROR(co_await store_.change({deleting(caller.workspace, key)}));
  const auto entry = secrets.extract(key);
  secret_removed.notify();
  co_return static_cast<const SecretRules&>(entry.mapped());
}

Task<Result<>> Vault::remove_all(
    std::string workspace, std::function<bool(const std::string&, const std::string&)> doomed) {
  const auto permit = co_await changing_.acquire();
  auto& secrets = groups_[workspace];
  const auto is_doomed = [&](const auto& entry) {
    return doomed(entry.first.first, entry.first.second);
  };
  std::vector<Store::Statement> statements;
  for (const auto& entry : secrets) {
    if (is_doomed(entry)) statements.push_back(deleting(workspace, entry.first));
  }
  const auto removed = co_await store_.change(std::move(statements));
  if (removed) std::erase_if(secrets, is_doomed);
  co_return removed;
}

std::vector<SecretRules> Vault::list(const Caller& caller) const {
  std::vector<SecretRules> all;
  for (const auto& [key, secret] : group_of(caller.workspace)) {
    if (!is_ours(key.first) && (key.second.empty() || key.second == caller.person))
      all.push_back(secret);
  }
  return all;
}

std::optional<Secret> Vault::find(const Caller& caller, const std::string& name) const {
  const auto& secrets = group_of(caller.workspace);
  for (const Key& key : {Key(name, caller.person), Key(name, "")}) {
    if (const auto found = secrets.find(key); found != secrets.end()) return found->second;
  }
  return std::nullopt;
}

Result<> Vault::check_variables(const Caller& owner, const StringMap& variables) const {
  for (const auto& variable : variables) {
    const auto is_it = [&](const auto& entry) {
      const auto& [name, whose] = entry.first;
      return (whose.empty() || whose == owner.person) &&
             (name == variable.first ||
              variable.second.find(entry.second.value) != std::string::npos);
    };
    if (is_well_known_secret(variable.first) ||
        std::ranges::any_of(group_of(owner.workspace), is_it)) {
      return Error{
          Code::denied,
          "the variable " + quote(variable.first) +
              " is a managed secret, which may not rest in a sandbox",
          "Take it out, store it with `paddock secret set`, and name it in the secrets of the "
          "command or hook that needs it."};
    }
  }
  return {};
}

}  // namespace paddock
