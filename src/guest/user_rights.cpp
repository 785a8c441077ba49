#include "guest/user_rights.h"

#include <grp.h>
#include <sys/fsuid.h>
#include <sys/prctl.h>

#include "guest/files.h"

namespace paddock::guest {

Result<std::optional<Account>> account_named(const std::string& user) {
  if (user.empty()) return std::nullopt;
  auto account = find_account(user, text_of_file("/etc/passwd"), text_of_file("/etc/group"));
  if (!account) return account.error();
  return std::move(*account);
}

UserRights::UserRights(const std::optional<Account>& account) : changed_(account.has_value()) {
  if (!account) return;
  ::setgroups(account->groups.size(), account->groups.data());
  ::setfsgid(account->group);
  ::setfsuid(account->user);
}

UserRights::~UserRights() {
  if (!changed_) return;
  ::setfsuid(0);
  ::setfsgid(0);
  ::setgroups(0, nullptr);
  ::prctl(PR_SET_DUMPABLE, 1);  // A change of user clears this, and CRIU needs it.
}

}  // namespace paddock::guest
