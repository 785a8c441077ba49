#pragma once

#include "accounts/keyring.h"
#include "net/authority.h"

namespace paddock {

// The certificate authority that sandboxes trust for the hosts of their secrets.
class ProxyAuthority {
 public:
  explicit ProxyAuthority(Keyring& keyring) : keyring_(keyring) {}

  // Makes the authority at its first use.
  Task<Result<std::string>> certificate();
  // Empty until `certificate` has succeeded.
  std::optional<Authority>& loaded() { return authority_; }

 private:
  Keyring& keyring_;
  std::optional<Authority> authority_;
};

}  // namespace paddock
