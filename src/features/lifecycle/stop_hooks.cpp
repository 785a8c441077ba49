#include "features/lifecycle/stop_hooks.h"

#include <fmt/core.h>

#include "base/time_limit.h"
#include "sandboxes/setup.h"
#include "wire/masker.h"

namespace paddock {
namespace {

// Stops that are asked for together share one run.
struct StopHookRun {
  bool running = false;
  std::optional<std::string> note;  // None if whoever began it has cancelled it.
};

std::string last_line_of(const wire::Excerpt& output, const Strings& secrets) {
  std::string text = output.head.data + output.tail.data;
  wire::mask(text, secrets);
  const Names lines = split(trim(text), '\n');
  return lines.empty() ? "" : ": " + one_line(lines.back(), 300);
}

}  // namespace

Task<Result<>> StopHooks::run_one(const SandboxHandle& handle, Hook hook, Deadline deadline,
                                  std::stop_token stop) {
  const SandboxPtr& sandbox = handle.sandbox();
  wire::RunJob job{.id = new_id("job"),
                   .command = hook.command,
                   .cwd = wire::workspace_path,
                   .timeout_ms = std::max<std::int64_t>(-milliseconds_since(deadline), 1)};
  if (!hook.host) apply_work_context(work_context_of(sandboxes_.profiles, sandbox->record()), job);
  const auto requests = parse_secret_requests(hook.secrets);
  if (!requests) co_return requests.error();
  const Caller owner{sandbox->record().workspace, sandbox->record().owner, Scope::sandboxes};
  const auto lease =
      co_await leases_.grant(owner, sandbox, SecretPhase::sidecar_internal, *requests, job);
  if (!lease) co_return lease.error();

  // The guest keeps the time too, but is not trusted to.
  const auto report =
      co_await handle.ask(std::move(job), {.deadline = deadline + 5s, .stop = stop});
  if (!report) co_return report.error();
  if (report->state.timed_out) co_return Error{Code::conflict, "it was killed at its deadline", {}};
  if (report->state.exit_code == 0) co_return Result<>();
  co_return Error{Code::conflict,
                  fmt::format("it ended with code {}{}", report->state.exit_code.value_or(0),
                              last_line_of(report->err.total > 0 ? report->err : report->out,
                                           leases_.given_to(sandbox->record(), owner))),
                  {}};
}

Task<Result<>> StopHooks::run_all(SandboxPtr sandbox, std::stop_token stop) {
  const Profile profile = profile_of(sandboxes_.profiles, sandbox->record().profile);
  const TimeLimit waking(profile.on_stop_timeout);
  const auto handle = co_await sandboxes_.acquire_running(sandbox, waking.token());
  if (!handle) co_return handle.error().during("on_stop could not run");
  const Deadline deadline = after(profile.on_stop_timeout);
  for (const Hook& hook : profile.on_stop) {
    if (auto ran = co_await run_one(*handle, hook, deadline, stop); !ran)
      co_return ran.error().during("on_stop " + quote(hook.command) + " failed");
  }
  co_return Result<>();
}

Task<std::string> StopHooks::before_stop(SandboxPtr sandbox, std::stop_token stop) {
  const SandboxRecord& record = sandbox->record();
  if (record.internal || profile_of(sandboxes_.profiles, record.profile).on_stop.empty() ||
      (record.status != Status::running && record.status != Status::sleeping))
    co_return "";
  auto& run = sandbox->feature_state<StopHookRun>();
  while (std::exchange(run.running, true)) {
    const std::stop_callback on_cancel(stop, [&] { sandbox->changed.notify(); });
    co_await sandbox->changed.wait_until([&] { return !run.running || stop.stop_requested(); });
    if (run.note || stop.stop_requested()) co_return run.note.value_or("");
  }
  const auto ran = co_await run_all(sandbox, stop);
  const std::string note = ran ? "" : "Its hook " + ran.error().cause + ".";
  run = {false, stop.stop_requested() ? std::nullopt : std::optional(note)};
  sandbox->changed.notify();
  announce(sandboxes_.registry.hooks(), sandbox->record(),
           {EventType::stop_hook, ran ? "Its on_stop hooks succeeded." : note});
  co_return note;
}

}  // namespace paddock
