#include "os/passwd.h"

#include <algorithm>

#include "base/text.h"

namespace paddock {
namespace {

// Unlike `split`, it keeps empty fields.
std::string_view field(std::string_view line, int index) {
  for (; index > 0; --index) line.remove_prefix(std::min(line.find(':'), line.size() - 1) + 1);
  return line.substr(0, line.find(':'));
}

std::optional<uid_t> id_in(std::string_view text) {
  const auto number = parse_integer(text).value_or(-1);
  return number >= 0 && number < 65'536 ? std::optional(static_cast<uid_t>(number)) : std::nullopt;
}

}  // namespace

std::string name_of_id(uid_t id, std::string_view entries) {
  for (const auto line : split(entries, '\n')) {
    if (std::ranges::count(line, ':') >= 3 && id_in(field(line, 2)) == id)
      return std::string(field(line, 0));
  }
  return std::to_string(id);
}

Result<Account> find_account(std::string_view wanted, std::string_view users,
                             std::string_view groups) {
  if (const auto colon = wanted.find(':'); colon != std::string_view::npos) {
    auto account = find_account(wanted.substr(0, colon), users, "");
    if (!account) return account;
    const auto name = wanted.substr(colon + 1);
    auto group = id_in(name);
    for (const auto entry : split(groups, '\n')) {
      if (field(entry, 0) == name) group = id_in(field(entry, 2));
    }
    if (!group)
      return Error{Code::conflict, "the sandbox has no group " + quote(name),
                   "A call with host set to true acts as root."};
    account->groups = {account->group = *group};
    return account;
  }
  for (const auto line : split(users, '\n')) {
    if (std::ranges::count(line, ':') != 6) continue;
    const auto user = id_in(field(line, 2));
    const auto group = id_in(field(line, 3));
    if (!user || !group || (field(line, 0) != wanted && field(line, 2) != wanted)) continue;
    Account account{std::string(field(line, 0)),
                    *user,
                    *group,
                    {*group},
                    std::string(field(line, 5)),
                    std::string(field(line, 6)),
                    std::string(line)};
    for (const auto entry : split(groups, '\n')) {
      if (std::ranges::count(entry, ':') != 3) continue;
      const auto id = id_in(field(entry, 2));
      if (id && std::ranges::count(split(field(entry, 3), ','), account.name) > 0)
        account.groups.push_back(*id);
    }
    return account;
  }
  if (const auto id = id_in(wanted)) return Account{std::string(wanted), *id, *id, {*id}};
  return Error{Code::conflict, std::string(no_such_user) + quote(wanted),
               "If its set-up makes that user, wait for it or read its log. A call with host "
               "set to true acts as root."};
}

}  // namespace paddock
