#pragma once

#include "api/jobs.h"
#include "dispatch/call.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// The lines of a job's output that contain `args.find`. Secrets are masked before the search, so
// that a match says nothing of them.
Task<Result<JobView>> search_job_output(Call& call, const SandboxHandle& handle, api::ReadJob args);

}  // namespace paddock
