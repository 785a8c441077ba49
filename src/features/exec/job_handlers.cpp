#include "features/exec/job_handlers.h"

#include "api/jobs.h"
#include "base/any_stop.h"
#include "features/exec/job_reply.h"
#include "features/exec/job_search.h"
#include "sandboxes/execution.h"
#include "wire/masker.h"

namespace paddock {
namespace {

// A piece that begins within a secret needs the bytes before it.
Task<Result<>> mask_start(Call& call, const SandboxHandle& handle, wire::ReadJob request,
                          wire::Excerpt& piece) {
  const std::int64_t count = std::min(piece.offset, call.mask.margin());
  if (count == 0) co_return Result<>();
  const auto report = co_await handle.ask(wire::ReadJob{.id = request.id,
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

class JobHandlers {
 public:
  explicit JobHandlers(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<Result<api::ListJobs::Reply>> run(Call& call, api::ListJobs args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const auto jobs = co_await handle->ask(wire::ListJobs{}, {.max_reply_bytes = 32 * mib});
    if (!jobs) co_return jobs.error();
    api::ListJobs::Reply reply;
    for (const auto& job : *jobs) {
      reply.jobs.push_back({job.id, job.command, !job.exit_code, job.exit_code, job.timed_out,
                            format_time(job.started_unix_ms), job.duration_ms, job.pid,
                            job.has_terminal,
                            call.caller.scope >= Scope::sandboxes ? job.label : ""});
    }
    co_return reply;
  }

  Task<Result<JobView>> run(Call& call, api::ReadJob args) const {
    if (args.find.empty()) co_return co_await output_of_job(call, args, {});
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    co_return co_await search_job_output(call, *handle, std::move(args));
  }

  Task<Result<JobView>> run(Call& call, const api::WaitForJob& args) const {
    return output_of_job(call, args, {.wait_ms = 1000 * args.timeout_seconds});
  }

  Task<Result<JobView>> run(Call& call, const api::KillJob& args) const {
    return output_of_job(call, args, {.kill = true});
  }

  Task<Result<JobView>> run(Call& call, api::FollowJob args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    const AnyStop stop(call.stop, call.gone);
    auto report = co_await follow_job(sandboxes_, *handle, {args.job}, stop.token(), call.on_event);
    if (!report) co_return report.error();
    co_return reading_reply(call, std::move(*report), {});
  }

  Task<Result<Empty>> run(Call& call, api::SignalJob args) const {
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    co_return co_await handle->ask(wire::SignalJob{args.job, args.signal});
  }

  Task<Result<Empty>> run(Call& call, api::FeedJob args) const {
    auto bytes = decode_content(std::move(args.content), args.encoding);
    if (!bytes) co_return bytes.error();
    const auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    co_return co_await handle->ask(
        wire::FeedJob{args.job, {std::move(*bytes)}, args.close, args.terminal},
        {.deadline = after(std::chrono::seconds(max_timeout_seconds)), .stop = call.stop});
  }

 private:
  Task<Result<JobView>> output_of_job(Call& call, api::JobOutput args,
                                      wire::ReadJob request) const {
    request.id = args.job;
    request.from_stderr = args.stream == "stderr";
    request.offset = args.stream.empty() ? args.offset : args.offset.value_or(0);
    request.max_bytes = args.max_output_bytes + (2 * call.mask.margin());
    auto handle = co_await sandboxes_.acquire_running(call.caller, args.sandbox, call.stop);
    if (!handle) co_return handle.error();
    auto found = co_await read_job(sandboxes_, handle->again(), request, call.stop);
    if (!found) co_return found.error();
    wire::Excerpt& piece = request.from_stderr ? found->err : found->out;
    CO_RETURN_IF_ERROR(co_await mask_start(call, *handle, request, piece));
    request.max_bytes = args.max_output_bytes;
    co_return reading_reply(call, std::move(*found), request);
  }

  Sandboxes& sandboxes_;
};

}  // namespace

void register_job_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes) {
  dispatcher.add(api::JobOperations{}, JobHandlers(sandboxes));
}

}  // namespace paddock
