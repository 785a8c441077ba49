#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/result.h"

namespace paddock {

struct Account {
  std::string name;
  uid_t user = 0;
  gid_t group = 0;
  std::vector<gid_t> groups;
  std::string home = "/";
  std::string shell;
  std::string entry;  // Its line in /etc/passwd, if it has one.
};

// How the cause begins if there is no such account.
inline constexpr std::string_view no_such_user = "the sandbox has no user ";

// The name of that id in the text of /etc/passwd or /etc/group, or else the id itself.
std::string name_of_id(uid_t id, std::string_view entries);

// `wanted` is a name, or a number that need not be listed, maybe with a colon and a group. The
// texts are those of /etc/passwd and /etc/group, which a static program must read by itself.
Result<Account> find_account(std::string_view wanted, std::string_view users,
                             std::string_view groups);

}  // namespace paddock
