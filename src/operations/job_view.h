#pragma once

#include "wire/guest_protocol.h"

namespace paddock {

inline constexpr std::int64_t max_timeout_seconds = 3600;

template <class Arguments, class Owner>
void add_output_limit(Fields<Arguments>& fields, std::int64_t Owner::* member) {
  fields
      .optional(
          "max_output_bytes", member,
          "The most to return of each stream. Default: 256 KiB, or over MCP what fits in a result.")
      .range(16, wire::max_excerpt_bytes);
}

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
