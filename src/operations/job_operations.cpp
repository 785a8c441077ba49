#include "base/ids.h"
#include "operations/arguments.h"
#include "operations/catalog.h"
#include "operations/job_view.h"
#include "operations/recording.h"
#include "sandboxes/execution.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr std::int64_t max_timeout_seconds = 3600;
constexpr std::int64_t default_timeout_seconds = 600;
constexpr std::int64_t max_command_bytes = 128'000;  // The kernel's limit on one argument.

template <class Arguments, class Owner>
void add_output_limit(Fields<Arguments>& fields, std::int64_t Owner::* member) {
  fields.optional("max_output_bytes", member, "The most to return of each stream. Default 256 KiB.")
      .range(16, wire::max_excerpt_bytes);
}

struct Exec : InSandbox, Described {
  static constexpr OperationInfo info{
      .name = "sandbox_exec",
      .summary =
          "Run a shell command as root, in a fresh `bash -lc`: cd and variables do not carry "
          "over. Returns its exit code and output; long output keeps its head and tail, and the "
          "job holds the rest. Use "
          "background for a server, or for anything that takes more than about a minute.",
      .route = "POST /v1/sandboxes/{sandbox}/exec",
      .effect = Effect::runs};
  using Reply = JobView;
  std::string command;
  std::string cwd;
  std::string input;
  StringMap env;
  std::optional<std::int64_t> timeout_seconds;
  bool background = false;
  std::int64_t max_output_bytes = wire::max_excerpt_bytes;
  bool host = false;
  bool start = false;
  std::string default_cwd;
  bool stream_output = false;
  bool keep_stdin_open = false;
  std::optional<wire::TerminalSize> terminal;

  static void describe(Fields<Exec>& fields) {
    InSandbox::describe(fields);
    fields.required("command", &Exec::command, "The command line.").max_bytes(max_command_bytes);
    fields
        .optional("cwd", &Exec::cwd,
                  "Where it runs. Default: the profile's workdir, or /workspace.")
        .max_bytes(max_path_bytes);
    fields.optional("stdin", &Exec::input, "Text for its standard input, which is then closed.")
        .max_bytes(wire::max_file_bytes);
    fields.optional("env", &Exec::env, "More variables, for this command only. Never recorded.")
        .max_bytes(200 * kib);
    fields
        .optional(
            "timeout_seconds", &Exec::timeout_seconds,
            "Then it is killed, with all that it started. Default 600; none in the background.")
        .range(1, max_timeout_seconds);
    fields.optional("background", &Exec::background,
                    "Return at once, with a job to read or wait for.");
    add_output_limit(fields, &Exec::max_output_bytes);
    Described::describe(fields);
    fields.optional("host", &Exec::host,
                    "Run it as root, without the profile's workdir, user and wrapper. It is still "
                    "inside the sandbox.");
    fields.optional("start", &Exec::start, "Start the sandbox if it is stopped.");
    fields.optional("default_cwd", &Exec::default_cwd, "In place of /workspace.")
        .max_bytes(max_path_bytes);
    fields.optional("stream_output", &Exec::stream_output,
                    "Send the output as events while it runs, byte for byte.");
    fields.optional("keep_stdin_open", &Exec::keep_stdin_open,
                    "Leave its input open for job_feed.");
    fields.optional("terminal", &Exec::terminal,
                    "Run it on a terminal with these rows and columns. It then has no default "
                    "timeout, and ends if you hang up.");
  }

  static Result<wire::RunJob> plan(Exec& args) {
    if (args.command.find('\0') != std::string::npos) {
      return Error{Code::invalid_argument, "the command holds a NUL byte", R"(Use printf '\0'.)"};
    }
    if (auto valid = check_environment(args.env); !valid) return valid.error();
    auto cwd = sandbox_path(args.cwd.empty() ? args.default_cwd : args.cwd);
    if (!cwd) return cwd.error();

    wire::RunJob job{.id = new_id("job"),
                     .command = std::move(args.command),
                     .cwd = std::move(*cwd),
                     .environment = std::move(args.env),
                     .input = {std::move(args.input)},
                     .keep_input_open = args.keep_stdin_open,
                     .background = args.background,
                     .follow = args.stream_output,
                     .max_bytes = args.max_output_bytes,
                     .terminal = args.terminal};
    if (args.timeout_seconds || !(args.background || (args.terminal && args.stream_output))) {
      job.timeout_ms = 1000 * args.timeout_seconds.value_or(default_timeout_seconds);
    }
    return job;
  }

  static Task<Result<Reply>> run(Call& call, Exec args) {
    Execution execution{{.type = "shell",
                         .code = args.command,
                         .cwd = args.cwd,
                         .background = args.background,
                         .host = args.host}};
    auto job = plan(args);
    if (!job) co_return job.error();
    auto visit = co_await call.sandboxes.enter(call.caller, args.sandbox, call.stop, args.start);
    if (!visit) co_return visit.error();
    if (!args.host)
      apply_profile(profile_of(call.sandboxes.profiles, visit->sandbox()->record.profile), *job,
                    !args.cwd.empty());

    const wire::ReadJob whole{.max_bytes = job->max_bytes};
    const bool background = job->background;
    const std::stop_source end;
    const auto end_now = [&] { end.request_stop(); };
    const std::stop_callback on_stop(call.stop, end_now);
    const std::stop_callback on_hang_up(job->terminal ? call.gone : std::stop_token(), end_now);
    const auto report =
        co_await execute(call.sandboxes, *visit, std::move(*job), end.get_token(), call.on_event);
    Reply view;
    if (report)
      view = background ? reading_view(*report, whole) : whole_view(*report, whole.max_bytes);
    execution.success = report && view.exit_code.value_or(0) == 0;
    execution.duration_ms = view.duration_ms;
    execution.output = view.out;
    execution.error = report ? stacked({view.err, view.note}) : report.error().cause;
    view.execution_id =
        co_await record_execution(call, visit->sandbox()->record, args, std::move(execution));
    if (!report) co_return report.error();
    co_return view;
  }
};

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

  static Task<Result<Reply>> report(Call& call, JobOutput args, wire::ReadJob request) {
    request.id = args.job;
    request.from_stderr = args.stream == "stderr";
    request.offset = args.stream.empty() ? args.offset : args.offset.value_or(0);
    request.max_bytes = args.max_output_bytes;
    auto visit = co_await call.sandboxes.enter(call.caller, args.sandbox, call.stop);
    if (!visit) co_return visit.error();
    const auto found = co_await read_job(call.sandboxes, std::move(*visit), request, call.stop);
    if (!found) co_return found.error();
    co_return reading_view(*found, request);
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
      .effect = Effect::runs};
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
  return {declare<Exec>(),       declare<ListJobs>(), declare<ReadJob>(),
          declare<WaitForJob>(), declare<KillJob>(),  declare<FeedJob>()};
}

}  // namespace paddock
