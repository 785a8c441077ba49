#pragma once

#include "guest/jobs.h"
#include "wire/python_protocol.h"

namespace paddock::guest {

// The sandbox's one Python kernel: a job that runs kernel.py, started at its first use.
class Python {
 public:
  explicit Python(Jobs& jobs) : jobs_(jobs) {}

  Task<Result<wire::RunCell::Reply>> run(wire::RunCell request, wire::Incoming& call);
  void interrupt(const std::string& id);
  // What the cell with that id has printed so far.
  [[nodiscard]] wire::JobReport peek(const wire::ReadJob& request) const;

 private:
  // A kernel that runs, or did.
  struct Kernel {
    std::shared_ptr<Job> job;
    std::shared_ptr<Stream> control;
    pid_t group = 0;
    std::optional<std::string> line;  // Once it has answered. Empty if it has ended.
  };

  Task<Result<>> start(wire::RunJob how);
  Task<> end();
  Task<> converse(std::shared_ptr<Kernel> kernel, std::string request);
  Task<> see_through(wire::JobState& state, Deadline deadline);
  void new_spools();
  [[nodiscard]] wire::JobReport report(wire::JobState state, std::int64_t max_bytes) const;

  Jobs& jobs_;
  std::shared_ptr<Kernel> kernel_;
  // What it has printed since the last cell ended.
  std::optional<Spool> out_;
  std::optional<Spool> err_;
  Semaphore busy_;
  std::string running_;
  AsyncCondition changed_;
};

}  // namespace paddock::guest
