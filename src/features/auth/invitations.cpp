#include "features/auth/invitations.h"

#include <algorithm>

#include "base/ids.h"
#include "crypto/sha256.h"

namespace paddock {

std::string Invitations::invite(const Caller& caller) {
  constexpr std::ptrdiff_t max_each = 20;
  std::erase_if(open_, [](const Invitation& one) { return one.expires < Clock::now(); });
  if (std::ranges::count(open_, caller, &Invitation::caller) == max_each)
    open_.erase(std::ranges::find(open_, caller, &Invitation::caller));
  std::string code = random_text(32);
  open_.push_back({sha256(code), caller, after(lifetime)});
  return code;
}

Task<Result<std::pair<Caller, std::string>>> Invitations::redeem(std::string code) {
  const auto found = std::ranges::find(open_, sha256(code), &Invitation::digest);
  if (found == open_.end() || found->expires < Clock::now()) {
    co_return Error{Code::denied, "this sign-in link has been used, or has expired",
                    "Run `paddock console` for another."};
  }
  Caller caller = found->caller;
  open_.erase(found);
  CO_RETURN_IF_ERROR(accounts_.revocation(caller));

  Key key{
      .person = caller.person, .scope = std::string(scope_name(caller.scope)), .label = "console"};
  const Key* own = accounts_.keys().find(caller.workspace, caller.key);
  key.expires_unix_ms =
      std::min(unix_ms() + Milliseconds(7 * 24h).count(),
               own != nullptr ? own->expires_unix_ms.value_or(INT64_MAX) : INT64_MAX);
  // One who came through the Unix socket may have no record yet.
  if (accounts_.people.find(caller.workspace, caller.person) == nullptr) {
    const Person person{key.person, key.scope};
    CO_RETURN_IF_ERROR(co_await accounts_.people.put(caller.workspace, person.name, person));
  }
  const auto made = co_await accounts_.add_key(caller.workspace, key);
  if (!made) co_return made.error();
  caller.key = made->first.id;
  co_return std::pair(caller, made->second);
}

}  // namespace paddock
