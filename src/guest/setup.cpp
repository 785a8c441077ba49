#include "guest/setup.h"

#include <fmt/core.h>

#include "base/files.h"
#include "base/ids.h"
#include "base/undo.h"
#include "guest/ports.h"
#include "guest/user_rights.h"

namespace paddock::guest {
namespace {

constexpr Milliseconds hook_time_limit = 1h;
constexpr auto listen_time_limit = 2min;
constexpr Milliseconds first_pause = 250ms;
constexpr Milliseconds longest_pause = 30s;
// A service that has run this long has not failed to start.
constexpr Milliseconds steady_time = 10s;
constexpr int failures_to_report = 3;
constexpr std::int64_t all_steps = 1'000'000;

// Which of the profile's user and workdir existed when the hooks of one kind began.
struct Existing {
  bool user = false;
  bool workdir = true;

  static Existing now(const wire::SetupPlan& plan) {
    return {account_named(plan.user).has_value(), exists(plan.workdir)};
  }

  [[nodiscard]] wire::SetupStep limit(wire::SetupStep hook) const {
    if (!user) hook.user.clear();
    if (!workdir) hook.cwd.clear();
    return hook;
  }

  static void describe(Fields<Existing>& fields) {
    fields.optional("user", &Existing::user);
    fields.required("workdir", &Existing::workdir);
  }
};

wire::RunJob plain_job(const wire::SetupStep& step, std::optional<std::int64_t> timeout_ms) {
  return {.id = new_id("job"),
          .command = step.command,
          .cwd = wire::workspace_path,
          .timeout_ms = timeout_ms,
          .user = step.user,
          .preferred_cwd = step.cwd};
}

}  // namespace

// What the disk remembers.
struct Setup::Progress {
  static constexpr auto path = "/.paddock/setup.json";
  std::string lineage;
  std::int64_t boot = -1;
  std::int64_t created_steps = 0;
  Existing before_create;

  static void describe(Fields<Progress>& fields) {
    fields.required("lineage", &Progress::lineage);
    fields.required("boot", &Progress::boot).range(0, wire::boot_numbers);
    fields.required("created_steps", &Progress::created_steps).range(0, all_steps);
    fields.optional("before_create", &Progress::before_create);
  }

  void save() const { std::ignore = replace_file(path, to_text(encode(*this)), 0600); }
};

std::string Setup::Attempt::ending(const wire::SetupStep& step) const {
  const wire::JobState state = job->state();
  const Names lines = split(trim(*tail), '\n');
  std::string text = state.timed_out ? step.name + " was killed after an hour"
                                     : fmt::format("{} ended with code {}", step.name,
                                                   state.exit_code.value_or(0));
  if (!lines.empty()) text.append(": ").append(one_line(lines.back(), 300));
  if (!state.notes.empty()) text.append(" (").append(state.notes[0]).append(")");
  return one_line(text, 1500);
}

void Setup::begin(wire::SetupPlan plan) {
  if (std::exchange(lineage_, plan.lineage) == plan.lineage) return;
  auto progress =
      decode_text<Progress>(read_file(Progress::path).value_or("")).value_or(Progress{});
  if (progress.lineage != plan.lineage)
    progress = {.lineage = plan.lineage, .before_create = Existing::now(plan)};
  boot_ = progress.boot = (progress.boot + 1) % wire::boot_numbers;
  progress.save();
  enter(progress.created_steps < std::ssize(plan.on_create) ? wire::SetupPhase::creating
                                                            : wire::SetupPhase::starting);
  spawn(follow(std::move(plan), std::move(progress)));
}

// If on_create did not come to its end, the next boot goes on with the step that it stopped at.
Task<> Setup::follow(wire::SetupPlan plan, Progress progress) {
  if (progress.created_steps == 0 && progress.before_create.user && plan.hand_over) {
    if (!co_await run_hook(*plan.hand_over)) co_return;
  }
  while (progress.created_steps < std::ssize(plan.on_create)) {
    const wire::SetupStep& hook = plan.on_create[progress.created_steps];
    if (!co_await run_hook(progress.before_create.limit(hook))) co_return;
    ++progress.created_steps;
    progress.save();
  }
  if (progress.created_steps != all_steps && !progress.before_create.workdir &&
      plan.hand_over_workdir) {
    if (!co_await run_hook(*plan.hand_over_workdir)) co_return;
  }
  progress.created_steps = all_steps;
  progress.save();

  enter(wire::SetupPhase::starting);
  const Existing before_start = Existing::now(plan);
  for (const auto& hook : plan.on_start) {
    if (!co_await run_hook(before_start.limit(hook))) co_return;
  }
  for (auto& step : plan.services) co_await add_service(std::move(step));
  enter(wire::SetupPhase::ready);
}

// One of that name may run already, from the image's memory.
Task<> Setup::add_service(wire::SetupStep step) {
  for (Service& earlier : services_) {
    if (earlier.is_replaced || earlier.step.name != step.name) continue;
    if (earlier.step == step) co_return;
    earlier.is_replaced = true;
    if (const auto job = earlier.job) co_await job->kill();
  }
  spawn(keep_running(services_.emplace_back(Service{std::move(step)})));
}

Task<Result<Empty>> Setup::take_hook(wire::RunHook request) {
  if (hooks_.awaits.empty() || request.key != hooks_.awaits)
    co_return Error{Code::conflict, "the set-up does not await that hook", {}};
  const std::string key = std::exchange(hooks_.awaits, {});
  brought_ = std::move(request);
  changed_.notify();
  co_await changed_.wait_until([&] { return !brought_ || brought_->key != key; });
  co_return Empty{};
}

Task<Result<wire::RunJob>> Setup::job_for(wire::SetupStep hook) {
  if (hook.key.empty()) co_return plain_job(hook, hook_time_limit.count());
  hooks_.awaits = hook.key;
  changed_.notify();
  while (!brought_) co_await changed_.wait();
  if (!brought_->refusal.empty()) co_return Error{Code::denied, brought_->refusal, {}};
  brought_->job.user = hook.user;
  brought_->job.preferred_cwd = hook.cwd;
  co_return std::move(brought_->job);
}

Task<Result<Setup::Attempt>> Setup::start(wire::SetupStep step, Result<wire::RunJob> wanted) {
  say(step.name);
  if (!wanted) co_return wanted.error().during(step.name + " cannot start");
  auto tail = std::make_shared<std::string>();
  auto job = co_await jobs_.start(std::move(*wanted), Attachment::none,
                                  [this, tail](bool /*is_stderr*/, std::string_view bytes) {
                                    write(bytes);
                                    tail->append(bytes);
                                    tail->erase(
                                        0, tail->size() - std::min<std::size_t>(tail->size(), kib));
                                  });
  if (!job) co_return job.error().during(step.name + " cannot start");
  co_return Attempt{std::move(*job), std::move(tail)};
}

Task<bool> Setup::run_hook(wire::SetupStep hook) {
  auto wanted = co_await job_for(hook);
  const auto attempt = co_await start(hook, std::move(wanted));
  if (attempt) co_await attempt->job->ended(never);
  if (attempt && brought_) co_await attempt->job->kill();
  if (attempt && attempt->job->state().masked) say("the value of a secret was replaced by stars");
  brought_.reset();
  changed_.notify();
  if (attempt && attempt->job->state().exit_code == 0) co_return true;
  const std::string problem =
      attempt ? attempt->ending(hook) : one_line(attempt.error().cause, 1500);
  say(problem);
  enter(wire::SetupPhase::failed, problem);
  co_return false;
}

Task<> Setup::watch_start(Service& service, std::shared_ptr<Job> job) {
  const std::int64_t port = service.step.port;
  const Deadline limit = after(listen_time_limit);
  // Without a port, all that can be known is that it does not end at once.
  co_await job->ended(after(port == 0 ? 500ms : 0ms));
  while (port != 0 && !is_listening(port) && job->running()) {
    if (Clock::now() > limit && service.problem.empty()) {
      service.problem = fmt::format("{} does not listen on port {}", service.step.name, port);
      changed_.notify();
    }
    co_await job->ended(after(Clock::now() > limit ? 2s : 25ms));
  }
  if (!job->running()) co_return;
  service.up = true;
  service.problem.clear();
  changed_.notify();
}

Task<> Setup::keep_running(Service& service) {
  for (int failures = 0; !service.is_replaced; ++failures) {
    const auto attempt = co_await start(service.step, plain_job(service.step, std::nullopt));
    if (attempt) {
      service.job = attempt->job;
      if (service.is_replaced) co_return co_await attempt->job->kill();
      co_await watch_start(service, attempt->job);
      co_await attempt->job->ended(never);
      co_await attempt->job->kill();  // What it left behind may hold the port.
      if (service.is_replaced) co_return;
      if (service.up && attempt->job->state().duration_ms > steady_time.count()) failures = 0;
    }
    const std::string ending =
        attempt ? attempt->ending(service.step) : one_line(attempt.error().cause, 1500);
    const Milliseconds pause = std::min(longest_pause, first_pause * (1 << std::min(failures, 10)));
    say(fmt::format("{}; it starts again in {}", ending, format_duration(pause.count())));
    service.up = false;
    if (failures + 1 >= failures_to_report) service.problem = ending;
    changed_.notify();
    co_await sleep_for(pause);
  }
}

void Setup::write(std::string_view bytes) {
  log_.append(bytes);
  if (!bytes.empty()) at_line_start_ = bytes.ends_with('\n');
}

void Setup::say(std::string_view line) {
  write(fmt::format("{}==> {}\n", at_line_start_ ? "" : "\n", line));
}

void Setup::enter(wire::SetupPhase phase, std::string problem) {
  hooks_ = {phase, std::move(problem)};
  changed_.notify();
}

wire::SetupState Setup::state() const {
  wire::SetupState state = hooks_;
  for (const auto& service : services_) {
    if (service.is_replaced) continue;
    if (!service.problem.empty()) return {wire::SetupPhase::failed, service.problem};
    if (!service.up) state.phase = wire::SetupPhase::starting;
  }
  return state;
}

Task<Result<wire::ReadSetup::Reply>> Setup::read(wire::ReadSetup request, wire::Incoming& call) {
  call.channel->on_close([this] { changed_.notify(); });
  const Undo forget([&] { call.channel->on_close(nullptr); });
  co_await changed_.wait_until([&] { return request.unlike != state() || call.channel->closed(); });

  const std::int64_t base = boot_ * wire::cursors_per_boot;
  const std::int64_t offset =
      request.since >= base && request.since <= base + log_.total() ? request.since - base : 0;
  auto piece = log_.read(offset, request.max_bytes);
  const std::int64_t end = piece.offset + std::ssize(piece.bytes);
  co_return wire::ReadSetup::Reply{
      state(), {std::move(piece.bytes)}, base + end, piece.offset - offset, end < log_.total()};
}

}  // namespace paddock::guest
