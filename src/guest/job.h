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

  // How much of the two streams.
  using Offsets = std::array<std::int64_t, 2>;

  // Sends the output as events. While it exists, the job is slowed to its pace.
  class Follower {
   public:
    Follower(std::shared_ptr<Job> job, Offsets start);
    Follower(const Follower&) = delete;
    Follower& operator=(const Follower&) = delete;
    ~Follower();

    [[nodiscard]] bool is_behind(const Offsets& goal) const;
    // Sends a piece of each stream in which it is.
    Task<> advance(wire::Incoming& call, Offsets goal);

   private:
    friend class Job;
    std::shared_ptr<Job> job_;
    Offsets sent_;
  };

  enum class Until : std::uint8_t { it_ends, its_streams_close };

  Job(const wire::RunJob& request, Supervised process, Attachment attachment, Tap tap);

  void hold(std::unique_ptr<LeaseFolder> folder, const std::vector<std::string>& masked);
  [[nodiscard]] bool leased() const { return lease_ != nullptr; }

  // Waits until the program runs, then looks after it.
  Task<Result<>> begin(wire::RunJob request);

  [[nodiscard]] const std::string& id() const { return state_.id; }
  [[nodiscard]] bool running() const { return !state_.exit_code; }
  // The process that it began as. Zero unless that runs.
  [[nodiscard]] pid_t program() const {
    return running() ? static_cast<pid_t>(state_.pid.value_or(0)) : 0;
  }
  [[nodiscard]] const std::string& label() const { return label_; }
  [[nodiscard]] Offsets totals() const {
    return {outputs_[0].spool.total(), outputs_[1].spool.total()};
  }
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
  // Sends `first`, and then the output as events. Returns early if the channel closes.
  Task<> follow(wire::Incoming& call, wire::Event first, Offsets start, Until until);
  // To `program`. False if there is none.
  [[nodiscard]] bool signal(int number) const;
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

    std::optional<wire::Masker> masker;
  };

  static Task<> collect(std::shared_ptr<Job> self, Output& output);
  static Task<> watch(std::shared_ptr<Job> self, Deadline time_limit);
  static Task<> enforce(std::shared_ptr<Job> self, Deadline time_limit);
  static Task<> feed_first(std::shared_ptr<Job> self, std::string bytes, bool close);
  Task<std::optional<SupervisorReport>> next_report();
  void keep(Output& output, std::string_view bytes);
  void end(SupervisorReport ending);
  [[nodiscard]] bool has_slow_follower() const;

  wire::JobState state_;
  Clock::time_point started_ = Clock::now();
  pid_t supervisor_;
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
  Offsets final_totals_{};
  std::vector<const Follower*> followers_;
  std::string label_;
  AsyncCondition status_changed_;
  AsyncCondition output_changed_;
};

}  // namespace paddock::guest
