#pragma once

#include "guest/jobs.h"
#include "wire/kernel_protocol.h"

namespace paddock::guest {

// The kernel of one context: a job that runs a program of kernels/, started at its first use. It
// takes a line for each cell, and answers with any lines that begin with a plus, and then one more.
class Kernel {
 public:
  Kernel(Jobs& jobs, wire::Context context, std::string driver)
      : jobs_(jobs), context_(std::move(context)), driver_(std::move(driver)) {}

  enum class Events : std::uint8_t { none, all };

  [[nodiscard]] const wire::Context& context() const { return context_; }
  [[nodiscard]] bool has_ever_started() const { return has_ever_started_; }
  [[nodiscard]] bool runs(const std::string& cell) const { return cell == running_; }

  Task<Result<wire::RunCell::Reply>> run(wire::RunCell request, wire::Incoming& call,
                                         Events events);
  void interrupt();
  // What the running cell has printed so far.
  [[nodiscard]] wire::JobReport report(wire::JobState state, std::int64_t max_bytes) const;
  Task<> end();

 private:
  // One that runs, or did.
  struct Process {
    std::shared_ptr<Job> job;
    std::shared_ptr<Stream> control;
    AsyncCondition changed;
    pid_t group = 0;
    std::int64_t cells = 0;
    std::string unread;
    std::optional<std::string> output;  // A line with a plus, until it has been passed on.
    std::optional<std::string> line;    // Once it has answered. Empty if it has ended.
  };
  using ProcessPtr = std::shared_ptr<Process>;

  [[nodiscard]] std::string name() const;
  Task<Result<>> start(wire::RunJob how);
  static Task<> converse(ProcessPtr process, std::string request);
  static Task<> send_events(ProcessPtr process, wire::Incoming& call, Job::Offsets start);
  Task<> see_through(wire::JobState& state, Deadline deadline);
  Task<> run_once(const wire::RunCell& request, wire::JobState& state, wire::Incoming* follower);
  void new_spools();

  Jobs& jobs_;
  wire::Context context_;
  std::string driver_;
  ProcessPtr process_;
  bool has_ever_started_ = false;
  // What it has printed since the last cell ended. The job's tap shares them.
  struct Printed {
    std::optional<Spool> out;
    std::optional<Spool> err;
  };
  std::shared_ptr<Printed> printed_ = std::make_shared<Printed>();
  Semaphore busy_;
  std::string running_;
};

}  // namespace paddock::guest
