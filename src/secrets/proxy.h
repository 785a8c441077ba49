#pragma once

#include "access/relay.h"
#include "net/authority.h"
#include "secrets/leases.h"

namespace paddock {

// Stands between a sandbox and the hosts of the secrets that it has by proxy, and of no others.
class SecretProxy {
 public:
  SecretProxy(Keyring& keyring, const Leases& leases, TlsContext upstream)
      : keyring_(keyring), leases_(leases), upstream_(std::move(upstream)) {}

  // Of our authority, which is made at its first use.
  Task<Result<std::string>> certificate();

  // What the sandbox gets for its connection to `to`: that itself, or one to us.
  Result<std::shared_ptr<Stream>> intercept(const std::string& sandbox_id, HostPort to,
                                            std::shared_ptr<Descriptor> server);

 private:
  struct Passage;
  Task<> handle(std::shared_ptr<Passage> passage, http::Exchange& exchange) const;
  Task<Result<>> pass_on(Passage& passage, http::Exchange& exchange) const;

  Keyring& keyring_;
  const Leases& leases_;
  TlsContext upstream_;
  std::optional<Authority> authority_;
  std::map<std::string, std::shared_ptr<int>>
      open_;  // Each passage of a sandbox holds its pointer.
};

}  // namespace paddock
