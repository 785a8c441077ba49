#pragma once

#include "wire/guest_protocol.h"

namespace paddock {

// A job and its output as callers see them.
struct JobView {
  std::optional<std::int64_t> exit_code;
  std::string out;
  std::string err;
  std::int64_t duration_ms = 0;
  std::string job;
  std::optional<bool> running;
  std::optional<std::int64_t> next_offset;
  bool timed_out = false;
  bool truncated = false;
  std::string note;
  std::string execution_id;

  static void describe(Fields<JobView>& fields);
};

// The head and tail of both streams, each within `max_bytes`.
JobView whole_view(const wire::JobReport& report, std::int64_t max_bytes);

// The report that answers `request`, with `running` and the offset to read on from.
JobView reading_view(const wire::JobReport& report, const wire::ReadJob& request);

}  // namespace paddock
