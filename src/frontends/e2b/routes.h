#pragma once

// The routes of the control plane, by file. Those of builds belong to `Builds`.

#include "frontends/e2b/session.h"

namespace paddock::e2b {

Routes creation_routes();
Routes lifecycle_routes();
Routes listing_routes();
Routes metric_routes();
Routes template_routes();
Routes volume_routes();
Routes secret_routes();

// Never returns.
Task<> sample_metrics(const Services& services);

// Starts a sandbox that is paused. One of E2B's then has that long.
Task<Result<>> resume(Session session, SandboxPtr sandbox, std::int64_t timeout_seconds);

// E2B ends a sandbox at once if its timeout is 0, which to Paddock means never.
inline std::int64_t as_ttl(std::int64_t timeout) { return timeout == 0 ? 1 : timeout; }

inline constexpr std::int64_t longest_timeout = 366 * 86'400;

}  // namespace paddock::e2b
