#pragma once

// Requests to the ports of a sandbox: who may use each, and what answers there.

#include "frontends/e2b/session.h"

namespace paddock::e2b {

struct PortAddress {
  std::string id;  // The sandbox's, for E2B.
  std::int64_t port = 0;
};

inline constexpr std::int64_t envd_port = 49'983;

Task<> serve_port(const Services& services, http::Exchange& exchange, PortAddress address,
                  Forwarded forwarded);

// A request for /files that has a signature. With no address, only that tells its sandbox.
Task<> serve_signed_files(const Services& services, http::Exchange& exchange,
                          std::vector<SandboxPtr> candidates);

}  // namespace paddock::e2b
