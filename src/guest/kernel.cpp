#include "guest/kernel.h"

#include <fmt/core.h>

#include <csignal>

#include "base/ids.h"

namespace paddock::guest {
namespace {

constexpr auto python_source =
#include "embedded/src/guest/kernels/python.py.inc"
    ;
constexpr auto rich_results_source =
#include "embedded/src/guest/kernels/rich_results.py.inc"
    ;
constexpr auto node_source =
#include "embedded/src/guest/kernels/node.cjs.inc"
    ;
constexpr auto bash_source =
#include "embedded/src/guest/kernels/bash.sh.inc"
    ;
constexpr auto jupyter_source =
#include "embedded/src/guest/kernels/jupyter.py.inc"
    ;

// A kernel that was prepared for a template answers this if a new one should run the cell.
constexpr auto declined = "declined\n";
constexpr auto start_limit = 45s;
constexpr int interrupts = 3;  // One a second.
// So that what a program prints at one go is one event.
constexpr auto gathering_time = 30ms;
constexpr auto state_lost = "Its variables are gone, and a new kernel takes its place.";

StringMap sources_of(std::string_view driver) {
  if (driver == "node") return {{wire::kernel_variable, node_source}};
  if (driver == "bash") return {{wire::kernel_variable, bash_source}};
  if (driver == "jupyter") return {{wire::kernel_variable, jupyter_source}};
  return {{wire::kernel_variable, python_source}, {"PADDOCK_RICH_RESULTS", rich_results_source}};
}

}  // namespace

std::string Kernel::name() const { return driver_ == "python" ? "Python" : context_.language; }

void Kernel::new_spools() {
  const SpoolLimits limits{.ring = wire::max_excerpt_bytes};
  const std::string stem = fmt::format("{}/{}", wire::guest_spool_path, new_id("cell"));
  printed_->out.emplace(stem + ".stdout", limits);
  printed_->err.emplace(stem + ".stderr", limits);
}

Task<> Kernel::converse(ProcessPtr process, std::string request) {
  std::string& unread = process->unread;
  bool open = (co_await process->control->write(request)).has_value();
  for (std::size_t searched = 0; open;) {
    const std::size_t end = unread.find('\n', searched);
    if (end == std::string::npos) {
      searched = unread.size();
      open = std::ssize(unread) < wire::max_cell_reply_bytes &&
             (co_await process->control->read(unread, wire::window_bytes)).value_or(0) > 0;
      continue;
    }
    std::string line = std::exchange(unread, unread.substr(end + 1));
    line.resize(end + 1);
    searched = 0;
    if (!line.starts_with('+')) {
      process->job->drain();
      process->line = std::move(line);
      co_return process->changed.notify();
    }
    process->job->drain();
    process->output = line.substr(1, end - 1);
    process->changed.notify();
    co_await process->changed.wait_until([&] { return !process->output; });
  }
  process->job->drain();
  process->line = "";
  process->changed.notify();
}

Task<> Kernel::send_events(ProcessPtr process, wire::Incoming& call, Job::Offsets start) {
  const Job& job = *process->job;
  Job::Follower follower(process->job, start);
  const auto has_line = [&] { return process->output || process->line; };
  for (bool is_last = false; !is_last;) {
    co_await process->changed.wait_until(
        [&] { return has_line() || follower.is_behind(job.totals()); });
    co_await process->changed.wait_until(has_line, after(gathering_time));
    const Job::Offsets goal = job.totals();
    is_last = process->line.has_value();
    std::optional<std::string> output = process->output;
    while (follower.is_behind(goal)) co_await follower.advance(call, goal);
    if (!output) continue;
    co_await call.emit({"output", {std::move(*output)}});
    process->output.reset();
    process->changed.notify();
  }
}

Task<> Kernel::end() {
  const auto process = std::exchange(process_, nullptr);
  if (!process) co_return;
  process->control->abort();
  co_await process->job->kill();
}

Task<Result<>> Kernel::start(wire::RunJob how) {
  new_spools();
  how.id = new_id("job");
  how.environment.merge(sources_of(driver_));
  const auto process = std::make_shared<Process>();
  const auto tap = [printed = printed_, weak = std::weak_ptr(process)](bool is_stderr,
                                                                       std::string_view bytes) {
    (is_stderr ? printed->err : printed->out).value().append(bytes);
    if (const auto listening = weak.lock()) listening->changed.notify();
  };
  auto job = co_await jobs_.start(std::move(how), Attachment::input, tap);
  if (!job) co_return job.error();
  process->job = *job;
  process->control = (*job)->take_attachment();
  process_ = process;
  // A process that it started may hold the socket open after its end.
  (*job)->on_end([control = process->control] { control->abort(); });
  spawn(converse(process, ""));
  co_await process->changed.wait_until([&] { return process->line.has_value(); },
                                       after(start_limit));
  process->group = static_cast<pid_t>(parse_integer(trim(process->line.value_or(""))).value_or(0));
  has_ever_started_ = has_ever_started_ || process->group > 1;
  if (process->group > 1 && process_ == process) co_return Result<>();

  co_await process->job->ended(after(1s));
  const auto said = process->job->report({.max_bytes = kib}).err;
  co_await end();
  co_return Error{
      Code::conflict,
      name() + " does not start: " + one_line(trim(said.head.data + said.tail.data), kib),
      driver_ == "python" ? "Install python3, 3.8 or later, or use a built-in image."
                          : "Install it, or use another image."};
}

wire::JobReport Kernel::report(wire::JobState state, std::int64_t max_bytes) const {
  const Printed& printed = *printed_;
  if (!printed.out || !printed.err) return {std::move(state)};
  return {std::move(state), printed.out->ends(max_bytes), printed.err->ends(max_bytes)};
}

void Kernel::interrupt() {
  running_.clear();
  if (process_) process_->changed.notify();
}

Task<> Kernel::see_through(wire::JobState& state, Deadline deadline) {
  const auto process = process_;
  const auto answered = [&] { return process->line.has_value(); };
  co_await process->changed.wait_until([&] { return answered() || running_.empty(); }, deadline);
  state.timed_out = !answered();
  for (int count = 0; count < interrupts && !answered(); ++count) {
    ::kill(-process->group, SIGINT);
    co_await process->changed.wait_until(answered, after(1s));
  }
  const bool ignored = !answered();
  if (!ignored && process->line == "") co_await process->job->ended(after(1s));
  process->job->drain();
  for (auto& note : process->job->take_notes()) state.notes.push_back(std::move(note));
  if (!ignored && process->line != "") co_return;

  state.exit_code = ignored ? -1 : process->job->state().exit_code.value_or(-1);
  state.notes.push_back(
      ignored ? fmt::format("The code ignored the interrupt, so the {} kernel was restarted. {}",
                            name(), state_lost)
              : fmt::format("The {} kernel crashed with exit code {}, and was restarted. {}",
                            name(), state.exit_code.value_or(0), state_lost));
  co_await end();
}

Task<> Kernel::run_once(const wire::RunCell& request, wire::JobState& state,
                        wire::Incoming* follower) {
  const auto begun = Clock::now();
  const auto process = process_;
  process->line.reset();
  process->job->take_notes();
  std::vector<Task<>> tasks;
  tasks.push_back(see_through(state, begun + Milliseconds(request.timeout_ms)));
  if (follower != nullptr) tasks.push_back(send_events(process, *follower, process->job->totals()));
  spawn(converse(process, request.request.data));
  co_await all_of(std::move(tasks));
  state.duration_ms = milliseconds_since(begun);
}

Task<Result<wire::RunCell::Reply>> Kernel::run(wire::RunCell request, wire::Incoming& call,
                                               Events events) {
  // The cell ahead may be one whose caller has gone, or that a fork brought along.
  if (request.reset) interrupt();
  const auto permit = co_await busy_.acquire(
      after(Milliseconds(request.timeout_ms) + (request.reset ? 10s : 0s)), {});
  if (!permit) {
    co_return Error{Code::conflict, "another cell is still running, so this one has not run",
                    "Try again later, or set reset to end that one."};
  }
  if (call.channel->closed()) co_return Error{Code::cancelled, "the caller has gone", {}};
  running_ = request.id;
  wire::JobState state{.id = request.id, .exit_code = 0, .started_unix_ms = unix_ms()};
  const bool has_ended = process_ && !process_->job->running();
  if (has_ended && !request.reset)
    state.notes.push_back(fmt::format(
        "The {} kernel had ended since the last cell, and was restarted. {}", name(), state_lost));
  if (has_ended || request.reset) co_await end();
  if (!process_) CO_RETURN_IF_ERROR(co_await start(request.kernel));
  if (request.request.data.empty()) co_return wire::RunCell::Reply{{std::move(state)}};

  wire::Incoming* follower = events == Events::all ? &call : nullptr;
  if (follower != nullptr) co_await call.emit({"started", {std::to_string(++process_->cells)}});
  if (process_) co_await run_once(request, state, follower);
  if (process_ && process_->line == declined) {
    co_await end();
    CO_RETURN_IF_ERROR(co_await start(request.kernel));
    process_->cells = follower != nullptr ? 1 : 0;
    co_await run_once(request, state, follower);
  }
  wire::RunCell::Reply reply{report(std::move(state), wire::max_excerpt_bytes),
                             {process_ ? std::exchange(process_->line, {}).value_or("") : ""}};
  new_spools();
  co_return reply;
}

}  // namespace paddock::guest
