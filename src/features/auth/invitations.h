#pragma once

#include "accounts/accounts.h"
#include "base/clock.h"

namespace paddock {

// Codes that are each worth a key, once. They live in memory, so a restart cannot revive one.
class Invitations {
 public:
  static constexpr Milliseconds lifetime = 15min;

  explicit Invitations(Accounts& accounts) : accounts_(accounts) {}

  std::string invite(const Caller& caller);
  // The key does no more than the one that asked for the code, and lasts no longer, or a week.
  Task<Result<std::pair<Caller, std::string>>> redeem(std::string code);

 private:
  struct Invitation {
    std::string digest;
    Caller caller;
    Deadline expires;
  };

  Accounts& accounts_;
  std::vector<Invitation> open_;
};

}  // namespace paddock
