#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/job_reply.h"
#include "operations/job_view.h"
#include "operations/masking.h"
#include "sandboxes/execution.h"
#include "wire/masker.h"

namespace paddock {
namespace {

struct JobSummary {
  std::string job;
  std::string command;
  bool running = false;
  std::optional<std::int64_t> exit_code;
  bool timed_out = false;
  std::string started_at;
  std::int64_t duration_ms = 0;

  static void describe(Fields<JobSummary>& fields) {
    fields.required("job", &JobSummary::job);
    fields.required("command", &JobSummary::command);
    fields.required("running", &JobSummary::running);
    fields.optional("exit_code", &JobSummary::exit_code);
    fields.optional("timed_out", &JobSummary::timed_out);
    fields.required("started_at", &JobSummary::started_at);
    fields.required("duration_ms", &JobSummary::duration_ms);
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
      fields.required("jobs", &Reply::jobs,
                      "Oldest first, each with job, command, running, exit_code and started_at.");
    }
  };

  static Task<Result<Reply>> run(Call& call, ListJobs args) {
    const auto visit = co_await call.sandboxes.enter(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const auto jobs = co_await visit->ask(wire::ListJobs{});
    if (!jobs) co_return jobs.error();
    Reply reply;
    for (const auto& job : *jobs) {
      reply.jobs.push_back({job.id, job.command, !job.exit_code, job.exit_code, job.timed_out,
                            format_time(job.started_unix_ms), job.duration_ms});
    }
    co_return reply;
  }
};

struct OnJob : InSandbox {
  std::string job;

  template <class Arguments>
  static void describe(Fields<Arguments>& fields) {
    InSandbox::describe(fields);
    fields.required("job", &OnJob::job, "The job's id, as exec or the list gave it.").max_bytes(64);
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

  // A piece that begins within a secret needs the bytes before it.
  static Task<Result<>> mask_start(Call& call, const Visit& visit, wire::ReadJob request,
                                   wire::Excerpt& piece) {
    const std::int64_t count = std::min(piece.offset, call.mask.margin());
    if (count == 0) co_return Result<>();
    const auto report = co_await visit.ask(wire::ReadJob{.id = request.id,
                                                         .offset = piece.offset - count,
                                                         .from_stderr = request.from_stderr,
                                                         .max_bytes = count});
    if (!report) co_return report.error();
    const wire::Excerpt& before = request.from_stderr ? report->err : report->out;
    // Otherwise they are no longer kept.
    if (before.offset + std::ssize(before.head.data) != piece.offset) co_return Result<>();
    std::string both = before.head.data + piece.head.data;
    wire::mask(both, call.mask.values());
    if (!both.ends_with(piece.head.data)) call.mask.mark_used();
    piece.head.data = both.substr(before.head.data.size());
    co_return Result<>();
  }

  static Task<Result<Reply>> report(Call& call, JobOutput args, wire::ReadJob request) {
    request.id = args.job;
    request.from_stderr = args.stream == "stderr";
    request.offset = args.stream.empty() ? args.offset : args.offset.value_or(0);
    request.max_bytes = args.max_output_bytes + (2 * call.mask.margin());
    auto visit = co_await call.sandboxes.enter(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    auto found = co_await read_job(call.sandboxes, visit->again(), request, call.stop);
    if (!found) co_return found.error();
    wire::Excerpt& piece = request.from_stderr ? found->err : found->out;
    if (auto masked = co_await mask_start(call, *visit, request, piece); !masked)
      co_return masked.error();
    request.max_bytes = args.max_output_bytes;
    co_return reading_reply(call, std::move(*found), request);
  }
};

struct ReadJob : JobOutput {
  static constexpr OperationInfo info{
      .name = "job_read",
      .summary = "Read a job's output so far. The last 64 MiB of each stream stay readable.",
      .route = "GET /v1/sandboxes/{sandbox}/jobs/{job}",
      .scope = Scope::read_only};

  static Task<Result<Reply>> run(Call& call, const ReadJob& args) { return report(call, args, {}); }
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

  static Task<Result<Reply>> run(Call& call, const WaitForJob& args) {
    return report(call, args, {.wait_ms = 1000 * args.timeout_seconds});
  }
};

struct KillJob : JobOutput {
  static constexpr OperationInfo info{.name = "job_kill",
                                      .summary = "Kill a job with every process that it started.",
                                      .route = "POST /v1/sandboxes/{sandbox}/jobs/{job}/kill",
                                      .effect = Effect::replaces};

  static Task<Result<Reply>> run(Call& call, const KillJob& args) {
    return report(call, args, {.kill = true});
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

  static Task<Result<Reply>> run(Call& call, FeedJob args) {
    auto bytes = decode_content(std::move(args.content), args.encoding);
    if (!bytes) co_return bytes.error();
    const auto visit = co_await call.sandboxes.enter(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    co_return co_await visit->ask(
        wire::FeedJob{args.job, {std::move(*bytes)}, args.close, args.terminal},
        {.deadline = after(std::chrono::seconds(max_timeout_seconds)), .stop = call.stop});
  }
};

}  // namespace

std::vector<Operation> job_operations() {
  return {declare<ListJobs>(), declare<ReadJob>(), declare<WaitForJob>(), declare<KillJob>(),
          declare<FeedJob>()};
}

}  // namespace paddock
