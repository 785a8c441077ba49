#include "guest/job.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/files.h"
#include "base/undo.h"

namespace paddock::guest {
namespace {

constexpr std::size_t max_notes = 5;
constexpr std::int64_t max_follower_lag_bytes = mib;
constexpr std::array<const char*, 2> stream_names{"stdout", "stderr"};

// What a terminal holds. It does not count bytes that are still on their way through it.
std::string drain_terminal(int terminal) {
  std::string bytes;
  std::array<char, 4096> chunk{};
  while (bytes.size() < 2 * chunk_bytes) {
    const ssize_t count = ::read(terminal, chunk.data(), chunk.size());
    if (count <= 0) break;
    bytes.append(chunk.data(), count);
  }
  return bytes;
}

std::string spool_path(const std::string& id, std::size_t stream) {
  return fmt::format("{}/{}.{}", wire::guest_spool_path, id, stream_names.at(stream));
}

}  // namespace

Job::Job(const wire::RunJob& request, Supervised process, Attachment attachment, Tap tap)
    : state_{.id = request.id,
             .command = one_line(request.script ? request.script->data : request.command, 200),
             .started_unix_ms = unix_ms(),
             .has_terminal = request.terminal.has_value()},
      supervisor_(process.supervisor),
      reports_(std::make_unique<Descriptor>(std::move(process.reports))),
      tap_(std::move(tap)),
      spares_descendants_(request.spare_descendants),
      has_script_(request.script.has_value()),
      outputs_{
          {{std::make_unique<Descriptor>(std::move(process.out)), Spool(spool_path(id(), 0))},
           {std::make_unique<Descriptor>(std::move(process.err)), Spool(spool_path(id(), 1))}}},
      label_(request.label) {
  if (attachment != Attachment::none) {
    attachment_ = std::make_shared<Descriptor>(std::move(process.input));
  } else if (request.keep_input_open || !request.input.data.empty()) {
    input_ = std::make_unique<Descriptor>(std::move(process.input));
  }
}

Task<Result<>> Job::begin(wire::RunJob request) {
  if (input_) {
    spawn(feed_first(shared_from_this(), std::move(request.input.data), !request.keep_input_open));
  }
  // No report means that the job has already killed its supervisor, which `watch` will say.
  const SupervisorReport report = (co_await next_report()).value_or(0);
  if (report < 0) {
    reports_.reset();
    end(127);
    errno = -report;
    co_return os_error("start", "the shell");
  }
  if (report > 0) state_.pid = report;
  for (auto& output : outputs_) spawn(collect(shared_from_this(), output));
  spawn(watch(shared_from_this(),
              request.timeout_ms ? started_ + Milliseconds(*request.timeout_ms) : never));
  co_return Result<>();
}

Task<std::optional<SupervisorReport>> Job::next_report() {
  std::string bytes;
  if (!co_await fill(*reports_, bytes, sizeof(SupervisorReport))) co_return std::nullopt;
  SupervisorReport value = 0;
  std::memcpy(&value, bytes.data(), sizeof value);
  co_return value;
}

Task<> Job::collect(std::shared_ptr<Job> self, Output& output) {
  while (true) {
    std::string bytes;
    const auto count = co_await output.pipe->read(bytes, chunk_bytes);
    if (!count || *count == 0) break;
    self->keep(output, bytes);
    self->output_changed_.notify();
    while (self->has_slow_follower()) co_await self->output_changed_.wait();
  }
  output.pipe.reset();
  self->output_changed_.notify();
}

bool Job::has_slow_follower() const {
  const Offsets all = totals();
  return std::ranges::any_of(followers_, [&](const Follower* follower) {
    return follower->is_behind({all[0] - max_follower_lag_bytes, all[1] - max_follower_lag_bytes});
  });
}

Task<> Job::watch(std::shared_ptr<Job> self, Deadline time_limit) {
  if (time_limit != never) spawn(enforce(self, time_limit));
  const auto exit_code = co_await self->next_report();
  if (!exit_code) self->add_note("The job's supervisor was killed, so its exit code is unknown.");
  self->end(exit_code.value_or(137));

  co_await self->next_report();
  self->reports_.reset();
  self->status_changed_.notify();

  co_await sleep_for(100ms);  // The reply leaves first.
  for (auto& output : self->outputs_) output.spool.flush();
}

Task<> Job::enforce(std::shared_ptr<Job> self, Deadline time_limit) {
  if (co_await self->status_changed_.wait_until([&] { return !self->running(); }, time_limit)) {
    co_return;
  }
  self->state_.timed_out = true;
  if (self->spares_descendants_ && self->signal(SIGKILL)) co_return;
  co_await self->kill();
}

void Job::hold(std::unique_ptr<LeaseFolder> folder, const std::vector<std::string>& masked) {
  lease_ = std::move(folder);
  for (Output& output : outputs_) output.masker.emplace(masked);
}

void Job::keep(Output& output, std::string_view bytes) {
  // What a leased job has left behind is being killed, and is not heard any more.
  if (output.masker && !running()) return;
  const std::string masked = output.masker ? output.masker->pass(bytes) : "";
  if (output.masker) bytes = masked;
  state_.masked = state_.masked || (output.masker && output.masker->has_masked());
  output.spool.append(bytes);
  if (tap_) tap_(&output == &outputs_[1], bytes);
}

void Job::drain() {
  for (Output& output : outputs_) {
    int waiting = 0;
    if (output.pipe && state_.has_terminal) {
      keep(output, drain_terminal(output.pipe->fd()));
    } else if (output.pipe && ::ioctl(output.pipe->fd(), FIONREAD, &waiting) == 0 && waiting > 0) {
      keep(output, read_up_to(output.pipe->fd(), waiting, "output").value_or(""));
    }
  }
}

void Job::end(SupervisorReport ending) {
  // All that the shell wrote is in the pipes by now. More may come, from what it left behind.
  drain();
  if (lease_ && has_processes()) kill_descendants(supervisor_);
  lease_.reset();
  if (has_script_) ::unlink(wire::script_path(id()).c_str());
  for (Output& output : outputs_) {
    if (auto masker = std::exchange(output.masker, std::nullopt)) {
      keep(output, masker->finish());
      state_.masked = state_.masked || masker->has_masked();
      output.masker.emplace();
    }
  }
  final_totals_ = totals();
  label_.clear();
  if (on_end_) std::exchange(on_end_, nullptr)();
  if (input_) input_->abort();
  if (ending < 0) state_.signal = -ending;
  const int exit_code = ending < 0 ? 128 - ending : ending;
  state_.exit_code = state_.timed_out ? -1 : exit_code;
  state_.duration_ms = milliseconds_since(started_);
  status_changed_.notify();
  output_changed_.notify();
}

Task<> Job::kill() {
  if (running() && !state_.timed_out) state_.killed = true;
  const Deadline limit = after(5s);
  // The supervisor's id cannot be reused while its pipe is open.
  while (has_processes() && Clock::now() < limit) {
    kill_descendants(supervisor_);
    co_await status_changed_.wait_until([&] { return !has_processes(); }, after(200ms));
  }
}

Task<> Job::feed_first(std::shared_ptr<Job> self, std::string bytes, bool close) {
  // A command is free to ignore its input.
  std::ignore = co_await self->feed(std::move(bytes), close);
}

Task<Result<>> Job::feed(std::string bytes, bool close) {
  const auto permit = co_await feeding_.acquire();
  if (close && state_.has_terminal) bytes += '\x04';  // Only Ctrl-D ends a terminal's input.
  const bool taken = input_ && co_await input_->write(bytes);
  if (close || !taken) input_.reset();
  if (taken) co_return Result<>();
  co_return Error{Code::conflict, "the input of " + id() + " is closed",
                  "Start the command with keep_stdin_open."};
}

void Job::resize(wire::TerminalSize size) {
  if (outputs_[0].pipe) resize_terminal(outputs_[0].pipe->fd(), size);
}

Task<> Job::ended(Deadline deadline) {
  co_await status_changed_.wait_until([&] { return !running(); }, deadline);
}

Task<> Job::wait(wire::Channel& channel, Deadline deadline) {
  channel.on_close([this] { status_changed_.notify(); });
  const Undo forget([&] { channel.on_close(nullptr); });
  co_await status_changed_.wait_until([&] { return !running() || channel.closed(); }, deadline);
}

Job::Follower::Follower(std::shared_ptr<Job> job, Offsets start)
    : job_(std::move(job)), sent_(start) {
  job_->followers_.push_back(this);
}

Job::Follower::~Follower() {
  std::erase(job_->followers_, this);
  job_->output_changed_.notify();
}

bool Job::Follower::is_behind(const Offsets& goal) const {
  return sent_[0] < goal[0] || sent_[1] < goal[1];
}

Task<> Job::Follower::advance(wire::Incoming& call, Offsets goal) {
  for (std::size_t stream = 0; stream < sent_.size(); ++stream) {
    const std::int64_t wanted = goal.at(stream) - sent_.at(stream);
    if (wanted <= 0) continue;
    auto piece = job_->outputs_.at(stream).spool.read(sent_.at(stream),
                                                      std::min<std::int64_t>(wanted, chunk_bytes));
    sent_.at(stream) = piece.offset + std::ssize(piece.bytes);
    job_->output_changed_.notify();
    co_await call.emit({stream_names.at(stream), {std::move(piece.bytes)}});
  }
}

Task<> Job::follow(wire::Incoming& call, wire::Event first, Offsets start, Until until) {
  call.channel->on_close([this] { output_changed_.notify(); });
  const Undo forget([&] { call.channel->on_close(nullptr); });
  Follower follower(shared_from_this(), start);
  co_await call.emit(std::move(first));
  while (!call.channel->closed()) {
    const bool outlasts_job = until == Until::its_streams_close && !state_.signal &&
                              !state_.timed_out && !state_.has_terminal;
    const Offsets goal = running() || outlasts_job ? totals() : final_totals_;
    if (follower.is_behind(goal)) {
      co_await follower.advance(call, goal);
    } else if (running() || (outlasts_job && (outputs_[0].pipe || outputs_[1].pipe))) {
      co_await output_changed_.wait();
    } else {
      break;
    }
  }
}

bool Job::signal(int number) const { return program() != 0 && ::kill(program(), number) == 0; }

void Job::add_note(const std::string& note) {
  const std::string line = one_line(note, 600);
  if (state_.notes.size() < max_notes && std::ranges::count(state_.notes, line) == 0) {
    state_.notes.push_back(line);
  }
}

std::int64_t Job::kept_bytes() const { return outputs_[0].spool.kept() + outputs_[1].spool.kept(); }

wire::JobState Job::state() const {
  wire::JobState state = state_;
  if (running()) state.duration_ms = milliseconds_since(started_);
  return state;
}

wire::JobReport Job::report(const wire::ReadJob& request) const {
  const auto excerpt = [&](bool is_stderr) -> wire::Excerpt {
    const Spool& spool = outputs_.at(is_stderr ? 1 : 0).spool;
    if (!request.offset) return spool.ends(request.max_bytes);
    if (request.from_stderr == is_stderr) return spool.from(*request.offset, request.max_bytes);
    return {.total = spool.total()};
  };
  return {.state = state(), .out = excerpt(false), .err = excerpt(true)};
}

}  // namespace paddock::guest
