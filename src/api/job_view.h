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
  std::optional<std::int64_t> pid;
  std::optional<std::int64_t> signal;

  static void describe(Fields<JobView>& fields) {
    fields
        .optional(
            "exit_code", &JobView::exit_code,
            "-1 after a timeout, 128 plus the number of a fatal signal; absent while running.")
        .audited(AuditRole::exit_code);
    fields.required("stdout", &JobView::out, "As text: bytes that are not UTF-8 become U+FFFD.");
    fields.required("stderr", &JobView::err, "Likewise.");
    fields.required("duration_ms", &JobView::duration_ms, "How long it ran, or has run.");
    fields.required("job", &JobView::job, "The job's id.");
    fields.optional("running", &JobView::running, "Whether the job is still running.");
    fields.optional("pid", &JobView::pid, "While it runs: its process's id in the sandbox.");
    fields.optional("signal", &JobView::signal, "The number of the signal that has ended it.");
    fields.optional("next_offset", &JobView::next_offset,
                    "Where the next read of the stream starts.");
    fields.optional("timed_out", &JobView::timed_out, "It was killed at its time limit.");
    fields.optional("truncated", &JobView::truncated,
                    "There is more output: read the job by offset.");
    fields.optional("note", &JobView::note,
                    "A limit that was hit, or a connection that was blocked.");
    fields.optional("execution_id", &JobView::execution_id, "From exec: its entry in the history.");
  }
};

}  // namespace paddock
