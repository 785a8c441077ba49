#pragma once

// A job's report as a call answers with it: masked, and within the caller's limit.

#include "operations/job_view.h"
#include "operations/operation.h"

namespace paddock {

// As `whole_view`.
JobView whole_reply(const Call& call, wire::JobReport report, std::int64_t max_bytes);

// As `reading_view`.
JobView reading_reply(const Call& call, wire::JobReport report, wire::ReadJob request);

}  // namespace paddock
