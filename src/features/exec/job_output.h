#pragma once

#include "api/job_view.h"
#include "wire/guest_protocol.h"

namespace paddock {

// The head and tail of both streams, each within `max_bytes`.
JobView whole_view(const wire::JobReport& report, std::int64_t max_bytes);

// The report that answers `request`, with `running` and the offset to read on from.
JobView reading_view(const wire::JobReport& report, const wire::ReadJob& request);

}  // namespace paddock
