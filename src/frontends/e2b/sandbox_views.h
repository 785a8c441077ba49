#pragma once

// Sandboxes as E2B's control plane describes them.

#include "frontends/e2b/session.h"

namespace paddock::e2b {

// All that an SDK needs to use it.
Task<Result<json::object>> handle_view(const Session& session, SandboxPtr sandbox);
json::object list_view(const Session& session, const SandboxRecord& record);
json::object detail_view(const Session& session, const SandboxRecord& record);

std::int64_t cpu_count(const Limits& limits);

}  // namespace paddock::e2b
