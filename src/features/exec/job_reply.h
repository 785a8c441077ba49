#pragma once

// A job's report as a call answers with it: masked, and within the caller's limit.

#include "api/operation.h"
#include "dispatch/call.h"
#include "features/exec/job_output.h"

namespace paddock {

// As `whole_view`.
JobView whole_reply(const Call& call, wire::JobReport report, std::int64_t max_bytes);

// As `reading_view`.
JobView reading_reply(const Call& call, wire::JobReport report, wire::ReadJob request);

}  // namespace paddock
