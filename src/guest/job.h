#pragma once

#include <array>
#include <memory>

#include "base/descriptor.h"
#include "base/loop.h"
#include "guest/lease.h"
#include "guest/spool.h"
#include "guest/supervisor.h"
#include "wire/masker.h"
#include "wire/rpc.h"

namespace paddock::guest {

// One command with its output. It has ended when its shell has; what the shell left in the
// background runs on, and its output is still collected.
class Job : public std::enable_shared_from_this<Job> {
 public:
  // Gets all output, besides the job's own spools.
  using Tap = std::function<void(bool is_stderr, std::string_view bytes)>;

  Job(const wire::RunJob& request, Supervised process, Attachment attachment, Tap tap);

  void hold(std::unique_ptr<LeaseFolder> folder, const std::vector<std::string>& masked);
  [[nodiscard]] bool leased() const { return lease_ != nullptr; }

  // Waits until the program runs, then looks after it.
  Task<Result<>> begin(wire::RunJob request);

  [[nodiscard]] const std::string& id() const { return state_.id; }
  [[nodiscard]] bool running() const { return !state_.exit_code; }
  // The process that it began as, while it runs.
  [[nodiscard]] pid_t program() const { return program_of(supervisor_); }
  [[nodiscard]] bool has_processes() const { return reports_ != nullptr; }
  [[nodiscard]] Clock::time_point ended_at() const {
    return started_ + Milliseconds(state_.duration_ms);
  }
  [[nodiscard]] std::int64_t kept_bytes() const;
  [[nodiscard]] wire::JobState state() const;
  [[nodiscard]] wire::JobReport report(const wire::ReadJob& request) const;

  // Of an attached job, once.
  std::shared_ptr<Stream> take_attachment() { return std::move(attachment_); }

  // Takes in all that has been written so far.
  void drain();
  void on_end(std::function<void()> action) { on_end_ = std::move(action); }
  Task<> ended(Deadline deadline);
  // Returns early if the channel closes.
  Task<> wait(wire::Channel& channel, Deadline deadline);
  // Sends the output as events until the job ends or the channel closes.
  Task<> follow(wire::Incoming& call);
  Task<Result<>> feed(std::string bytes, bool close);
  void resize(wire::TerminalSize size);
  // Returns when all its processes are gone, or after a few seconds if one is stuck in the kernel.
  Task<> kill();
  void add_note(const std::string& note);
  std::vector<std::string> take_notes() { return std::exchange(state_.notes, {}); }

 private:
  struct Output {
    std::unique_ptr<Descriptor> pipe;
    Spool spool;
    std::optional<std::int64_t> followed;  // How far a follower has read.
    std::optional<wire::Masker> masker;
  };

  static Task<> collect(std::shared_ptr<Job> self, Output& output);
  static Task<> watch(std::shared_ptr<Job> self, Deadline time_limit);
  static Task<> enforce(std::shared_ptr<Job> self, Deadline time_limit);
  static Task<> feed_first(std::shared_ptr<Job> self, std::string bytes, bool close);
  Task<std::optional<SupervisorReport>> next_report();
  void keep(Output& output, std::string_view bytes);
  void end(int exit_code);

  wire::JobState state_;
  Clock::time_point started_ = Clock::now();
  pid_t supervisor_;
  bool has_terminal_;
  std::unique_ptr<Descriptor> reports_;
  std::unique_ptr<Descriptor> input_;
  std::shared_ptr<Descriptor> attachment_;
  Tap tap_;
  std::unique_ptr<LeaseFolder> lease_;
  std::function<void()> on_end_;
  bool spares_descendants_ = false;
  bool has_script_ = false;
  Semaphore feeding_;
  std::array<Output, 2> outputs_;
  std::array<std::int64_t, 2> final_totals_{};
  AsyncCondition status_changed_;
  AsyncCondition output_changed_;
};

}  // namespace paddock::guest
