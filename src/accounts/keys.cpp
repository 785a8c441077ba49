#include "accounts/keys.h"

#include <algorithm>

#include "base/ids.h"
#include "base/text.h"
#include "crypto/sha256.h"

namespace paddock {

std::string new_key() { return key_prefix + random_text(40); }

Task<Result<>> Keys::load(std::string first_key) {
  const Store::Statement replace{
      "REPLACE INTO keys (id, workspace, person, scope, digest) VALUES ('first', ?, ?, ?, ?)",
      {default_workspace, "admin", "admin", sha256(first_key)}};
  if (auto saved = co_await store_.change({replace}); !saved) co_return saved;

  const auto rows =
      co_await store_.query({"SELECT digest, workspace, person, scope, id FROM keys"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    const auto* scope = std::ranges::find(scope_names, row[3]);
    if (scope == scope_names.end()) continue;
    by_digest_[row[0]] = {row[1], row[2], static_cast<Scope>(scope - scope_names.begin()), row[4]};
  }
  co_return Result<>();
}

Result<Caller> Keys::identify(std::optional<std::string_view> authorization,
                              std::optional<uid_t> local_user) const {
  constexpr auto remedy =
      "Send `Authorization: Bearer KEY`. The first key is in admin.token in the state folder.";
  if (!authorization) {
    if (!local_user) return Error{Code::unauthenticated, "no API key was sent", remedy};
    if (*local_user == 0) return Caller{default_workspace, "admin", Scope::admin};
    return Caller{default_workspace, "uid-" + std::to_string(*local_user), Scope::full};
  }

  // The time that a look-up takes tells only about the digest of a guess.
  const auto words = split(*authorization, ' ');
  if (words.size() == 2 && lowercase(words[0]) == "bearer") {
    if (const auto found = by_digest_.find(sha256(words[1])); found != by_digest_.end()) {
      return found->second;
    }
  }
  return Error{Code::unauthenticated, "the API key is not valid", remedy};
}

}  // namespace paddock
