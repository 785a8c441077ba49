#pragma once

#include "egress/http_relay.h"
#include "features/secrets/leases.h"
#include "features/secrets/proxy_authority.h"

namespace paddock {

// Stands between a sandbox and the hosts of its header rules and of the secrets that it has by
// proxy, and no others.
class SecretProxy : public GuestServices {
 public:
  SecretProxy(ProxyAuthority& authority, Leases& leases, const Registry& registry,
              TlsContext upstream)
      : authority_(authority),
        leases_(leases),
        registry_(registry),
        upstream_(std::move(upstream)) {}

  Task<Result<std::string>> authority_for(const SandboxRecord& record) override;

  Result<std::shared_ptr<Stream>> intercept(const std::string& sandbox_id, const HostPort& to,
                                            const std::shared_ptr<Descriptor>& server) override;

 private:
  struct Passage;
  Task<> serve_passage(std::shared_ptr<Passage> passage, TlsContext tls) const;
  Task<std::string> choose_protocol(Passage& passage, Strings offered) const;
  Task<Result<>> secure_upstream(Passage& passage, Strings protocols) const;
  Task<Result<http::Headers>> prepare(Passage& passage, http::Head request) const;
  Task<> handle(std::shared_ptr<Passage> passage, http::Exchange& exchange) const;
  Task<Result<>> pass_on(Passage& passage, http::Exchange& exchange) const;
  Task<Result<>> apply_header_rules(Passage& passage, http::Headers& headers) const;

  ProxyAuthority& authority_;
  Leases& leases_;
  const Registry& registry_;
  TlsContext upstream_;
  std::map<std::string, std::shared_ptr<int>>
      open_;  // Each passage of a sandbox holds its pointer.
};

}  // namespace paddock
