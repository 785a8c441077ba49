#pragma once

#include "accounts/accounts.h"
#include "accounts/signer.h"
#include "api/caller.h"

namespace paddock {

inline constexpr auto signed_call_segment = "signed";

// A call that whoever holds its URL may make, with no key.
struct SignedCall {
  Caller caller;
  std::string operation;
  json::object arguments;
};

// The URL's path.
std::string sign_call(const Signer& signer, const Accounts& accounts, const SignedCall& call,
                      std::int64_t expires_unix_ms);
// Its caller is as they are now.
Result<SignedCall> verify_call(const Signer& signer, const Accounts& accounts,
                               std::string_view token);

}  // namespace paddock
