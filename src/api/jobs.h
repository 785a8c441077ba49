#pragma once

#include "api/arguments.h"
#include "api/common_arguments.h"
#include "api/job_view.h"
#include "api/operation.h"
#include "wire/guest_protocol.h"

namespace paddock::api {

struct JobSummary {
  std::string job;
  std::string command;
  bool running = false;
  std::optional<std::int64_t> exit_code;
  bool timed_out = false;
  std::string started_at;
  std::int64_t duration_ms = 0;
  std::optional<std::int64_t> pid;
  bool has_terminal = false;
  std::string label;

  static void describe(Fields<JobSummary>& fields) {
    fields.required("job", &JobSummary::job);
    fields.required("command", &JobSummary::command);
    fields.required("running", &JobSummary::running);
    fields.optional("exit_code", &JobSummary::exit_code);
    fields.optional("timed_out", &JobSummary::timed_out);
    fields.required("started_at", &JobSummary::started_at);
    fields.required("duration_ms", &JobSummary::duration_ms);
    fields.optional("pid", &JobSummary::pid);
    fields.optional("has_terminal", &JobSummary::has_terminal);
    fields.optional("label", &JobSummary::label).sensitive();
  }
};

struct ListJobs : InSandbox {
  static constexpr OperationInfo info{.name = "job_list",
                                      .summary = "List a sandbox's running and recent commands.",
                                      .route = "GET /v1/sandboxes/{sandbox}/jobs",
                                      .scope = Scope::read_only};
  struct Reply {
    std::vector<JobSummary> jobs;

    static void describe(Fields<Reply>& fields) {
      fields.required(
          "jobs", &Reply::jobs,
          "Oldest first, each with job, pid, command, running, exit_code and started_at.");
    }
  };
};

struct OnJob : InSandbox {
  std::string job;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields.required("job", &OnJob::job, "The job's id, as exec or the list gave it.")
        .audited(AuditRole::subject)
        .max_bytes(64);
  }
};

// What reading, waiting and killing share: each answers with the job's output.
struct JobOutput : OnJob {
  using Reply = JobView;
  std::string stream;
  std::optional<std::int64_t> offset;
  std::int64_t max_output_bytes = wire::max_excerpt_bytes;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    OnJob::describe(fields);
    fields
        .optional("stream", &JobOutput::stream,
                  "Return this stream alone. Default with offset: stdout.")
        .one_of({"stdout", "stderr"});
    fields
        .optional("offset", &JobOutput::offset,
                  "Return the stream from this byte: pass the last next_offset. With neither "
                  "stream nor offset you get the head and tail of both.")
        .range(0, INT64_MAX);
    add_output_limit(fields, &JobOutput::max_output_bytes);
  }
};

struct ReadJob : JobOutput {
  static constexpr OperationInfo info{
      .name = "job_read",
      .summary = "Read a job's output so far. The last 64 MiB of each stream stay readable.",
      .route = "GET /v1/sandboxes/{sandbox}/jobs/{job}",
      .scope = Scope::read_only};
  std::string find;

  static void describe(Fields<ReadJob>& fields) {
    JobOutput::describe(fields);
    fields
        .optional("find", &ReadJob::find,
                  "Return only lines with this text, in either case: 40 of each stream, with 300 "
                  "bytes each.")
        .max_bytes(200);
  }
};

struct WaitForJob : JobOutput {
  static constexpr OperationInfo info{.name = "job_wait",
                                      .summary = "Wait for a job to end, then read it.",
                                      .route = "GET /v1/sandboxes/{sandbox}/jobs/{job}/wait",
                                      .scope = Scope::read_only};
  std::int64_t timeout_seconds = 50;

  static void describe(Fields<WaitForJob>& fields) {
    JobOutput::describe(fields);
    fields
        .optional("timeout_seconds", &WaitForJob::timeout_seconds,
                  "How long to wait. The job runs on afterwards. Default 50.")
        .range(0, max_timeout_seconds);
  }
};

struct KillJob : JobOutput {
  static constexpr OperationInfo info{.name = "job_kill",
                                      .summary = "Kill a job with every process that it started.",
                                      .route = "POST /v1/sandboxes/{sandbox}/jobs/{job}/kill",
                                      .effect = Effect::replaces};
};

struct FollowJob : OnJob {
  static constexpr OperationInfo info{.name = "job_follow",
                                      .summary =
                                          "Send a job's output from now on, with the events of "
                                          "job_start, and then its outcome. Any "
                                          "number of callers can follow one job.",
                                      .route = "GET /v1/sandboxes/{sandbox}/jobs/{job}/follow",
                                      .scope = Scope::read_only};
  using Reply = JobView;
};

struct SignalJob : OnJob {
  static constexpr OperationInfo info{
      .name = "job_signal",
      .summary = "Send a signal to the process that a job began as, and to no other.",
      .route = "POST /v1/sandboxes/{sandbox}/jobs/{job}/signal",
      .effect = Effect::changes};
  using Reply = Empty;
  std::int64_t signal = 0;

  static void describe(Fields<SignalJob>& fields) {
    OnJob::describe(fields);
    fields.required("signal", &SignalJob::signal, "Its number, such as 2 for SIGINT.")
        .audited()
        .range(1, 64);
  }
};

struct FeedJob : OnJob {
  static constexpr OperationInfo info{
      .name = "job_feed",
      .summary = "Write to the input of a job that was started with keep_stdin_open.",
      .route = "POST /v1/sandboxes/{sandbox}/jobs/{job}/stdin",
      .effect = Effect::runs,
      .audited = false,
      .watched = false};
  using Reply = Empty;
  std::string content;
  std::string encoding;
  bool close = false;
  std::optional<wire::TerminalSize> terminal;

  static void describe(Fields<FeedJob>& fields) {
    OnJob::describe(fields);
    fields.optional("content", &FeedJob::content, "Up to 16 MiB.");
    encodings(fields.optional("encoding", &FeedJob::encoding, "Of content. Default utf-8."));
    fields.optional("close", &FeedJob::close, "End the input after this.");
    fields.optional("terminal", &FeedJob::terminal, "New rows and columns for its terminal.");
  }
};

using JobOperations =
    OperationList<ListJobs, ReadJob, WaitForJob, FollowJob, SignalJob, KillJob, FeedJob>;

}  // namespace paddock::api
