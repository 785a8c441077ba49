#pragma once

// The guest is root, and uses files with the rights of the user whom a request names.

#include <optional>

#include "os/passwd.h"

namespace paddock::guest {

// Empty for no name, which stands for root.
Result<std::optional<Account>> account_named(const std::string& user);

// While one exists, the guest opens and makes files as that account. All tasks share the one
// thread, so it must not last across a suspension.
class UserRights {
 public:
  explicit UserRights(const std::optional<Account>& account);
  UserRights(const UserRights&) = delete;
  UserRights& operator=(const UserRights&) = delete;
  ~UserRights();

 private:
  bool changed_;
};

template <class Work>
auto as_account(const std::optional<Account>& account, Work work) {
  const UserRights rights(account);
  return work();
}

}  // namespace paddock::guest
