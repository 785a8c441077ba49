#include "guest/python.h"

#include <fmt/core.h>

#include <csignal>

#include "base/undo.h"

namespace paddock::guest {
namespace {

constexpr auto kernel_source =

#include "embedded/src/guest/kernel.py.inc"
    ;

// A kernel that was prepared for a template answers this if a new one should run the cell.
constexpr auto declined = "declined\n";
constexpr auto start_limit = 45s;
constexpr int interrupts = 3;  // One a second.
constexpr auto state_lost = "Its variables are gone, and a new kernel takes its place.";

}  // namespace

void Python::new_spools() {
  const SpoolLimits limits{.ring = wire::max_excerpt_bytes};
  out_.emplace(std::string(wire::guest_spool_path) + "/python.stdout", limits);
  err_.emplace(std::string(wire::guest_spool_path) + "/python.stderr", limits);
}

Task<> Python::converse(std::shared_ptr<Kernel> kernel, std::string request) {
  std::string line;
  bool open = (co_await kernel->control->write(request)).has_value();
  while (open && !line.ends_with('\n')) {
    open = std::ssize(line) < wire::max_cell_reply_bytes &&
           (co_await kernel->control->read(line, wire::window_bytes)).value_or(0) > 0;
  }
  kernel->line = open ? std::move(line) : "";
  changed_.notify();
}

Task<> Python::end() {
  const auto kernel = std::exchange(kernel_, nullptr);
  if (!kernel) co_return;
  kernel->control->abort();
  co_await kernel->job->kill();
}

Task<Result<>> Python::start(wire::RunJob how) {
  new_spools();
  how.environment[wire::kernel_variable] = kernel_source;
  auto job = co_await jobs_.start(std::move(how), Attachment::input,
                                  [this](bool is_stderr, std::string_view bytes) {
                                    (is_stderr ? err_ : out_).value().append(bytes);
                                  });
  if (!job) co_return job.error();
  const auto kernel = kernel_ = std::make_shared<Kernel>(Kernel{*job, (*job)->take_attachment()});
  // A process that it started may hold the socket open after its end.
  (*job)->on_end([control = kernel->control] { control->abort(); });
  spawn(converse(kernel, ""));
  co_await changed_.wait_until([&] { return kernel->line.has_value(); }, after(start_limit));
  kernel->group = static_cast<pid_t>(parse_integer(trim(kernel->line.value_or(""))).value_or(0));
  if (kernel->group > 1) co_return Result<>();

  co_await kernel->job->ended(after(1s));
  const auto said = kernel->job->report({.max_bytes = kib}).err;
  co_await end();
  co_return Error{Code::conflict,
                  "Python does not start: " + one_line(trim(said.head.data + said.tail.data), kib),
                  "Install python3, 3.8 or later, or use a built-in image."};
}

wire::JobReport Python::report(wire::JobState state, std::int64_t max_bytes) const {
  if (!out_ || !err_) return {std::move(state)};
  return {std::move(state), out_->ends(max_bytes), err_->ends(max_bytes)};
}

wire::JobReport Python::peek(const wire::ReadJob& request) const {
  if (request.id != running_) return {{.id = request.id}};
  return report({.id = request.id}, request.max_bytes);
}

void Python::interrupt(const std::string& id) {
  if (id == running_) running_.clear();
  changed_.notify();
}

Task<> Python::see_through(wire::JobState& state, Deadline deadline) {
  const auto kernel = kernel_;
  const auto answered = [&] { return kernel->line.has_value(); };
  co_await changed_.wait_until([&] { return answered() || running_.empty(); }, deadline);
  state.timed_out = !answered();
  for (int count = 0; count < interrupts && !answered(); ++count) {
    ::kill(-kernel->group, SIGINT);
    co_await changed_.wait_until(answered, after(1s));
  }
  const bool ignored = !answered();
  if (!ignored && kernel->line == "") co_await kernel->job->ended(after(1s));
  kernel->job->drain();
  for (auto& note : kernel->job->take_notes()) state.notes.push_back(std::move(note));
  if (!ignored && kernel->line != "") co_return;

  state.exit_code = ignored ? -1 : kernel->job->state().exit_code.value_or(-1);
  state.notes.push_back(
      ignored
          ? fmt::format("The code ignored the interrupt, so the Python kernel was restarted. {}",
                        state_lost)
          : fmt::format("The Python kernel crashed with exit code {}, and was restarted. {}",
                        state.exit_code.value_or(0), state_lost));
  co_await end();
}

Task<Result<wire::RunCell::Reply>> Python::run(wire::RunCell request, wire::Incoming& call) {
  // The cell ahead may be one whose caller has gone, or that a fork brought along.
  if (request.reset) interrupt(running_);
  const Deadline patience = after(Milliseconds(request.timeout_ms) + (request.reset ? 10s : 0s));
  if (!co_await changed_.wait_until([&] { return !busy_.busy(); }, patience)) {
    co_return Error{Code::conflict, "another cell is still running, so this one has not run",
                    "Try again later, or set reset to end that one."};
  }
  const Undo wake_the_next([&] { changed_.notify(); });
  const auto permit = co_await busy_.acquire();
  if (call.channel->closed()) co_return Error{Code::cancelled, "the caller has gone", {}};
  running_ = request.id;
  wire::JobState state{.id = request.id, .exit_code = 0, .started_unix_ms = unix_ms()};
  const bool has_ended = kernel_ && !kernel_->job->running();
  if (has_ended && !request.reset)
    state.notes.push_back(fmt::format(
        "The Python kernel had ended since the last cell, and was restarted. {}", state_lost));
  if (has_ended || request.reset) co_await end();
  auto begun = Clock::now();
  for (bool may_decline = true;; may_decline = false) {
    if (!kernel_) CO_RETURN_IF_ERROR(co_await start(request.kernel));
    begun = Clock::now();
    kernel_->line.reset();
    kernel_->job->take_notes();
    spawn(converse(kernel_, request.request.data));
    co_await see_through(state, begun + Milliseconds(request.timeout_ms));
    if (!may_decline || !kernel_ || kernel_->line != declined) break;
    co_await end();
  }
  const auto kernel = kernel_;
  state.duration_ms = milliseconds_since(begun);
  wire::RunCell::Reply reply{report(std::move(state), wire::max_excerpt_bytes),
                             {kernel_ ? std::exchange(kernel->line, {}).value_or("") : ""}};
  new_spools();
  co_return reply;
}

}  // namespace paddock::guest
