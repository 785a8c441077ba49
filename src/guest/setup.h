#pragma once

#include <list>

#include "guest/jobs.h"

namespace paddock::guest {

// Runs the hooks of this boot, keeps its services running, and holds the log of both.
class Setup {
 public:
  explicit Setup(Jobs& jobs) : jobs_(jobs) {}

  // Does nothing the second time for one lineage.
  void begin(wire::SetupPlan plan);
  Task<Result<Empty>> take_hook(wire::RunHook request);
  Task<Result<wire::ReadSetup::Reply>> read(wire::ReadSetup request, wire::Incoming& call);

 private:
  struct Service {
    wire::SetupStep step;
    bool up = false;
    std::string problem;
    std::shared_ptr<Job> job;
    bool is_replaced = false;
  };

  // A chore that runs, with the last of its output.
  struct Attempt {
    std::shared_ptr<Job> job;
    std::shared_ptr<std::string> tail;

    [[nodiscard]] std::string ending(const wire::SetupStep& step) const;
  };

  struct Progress;

  Task<> follow(wire::SetupPlan plan, Progress progress);
  Task<bool> run_hook(wire::SetupStep hook);
  Task<> add_service(wire::SetupStep step);
  Task<> keep_running(Service& service);
  Task<> watch_start(Service& service, std::shared_ptr<Job> job);
  Task<Result<wire::RunJob>> job_for(wire::SetupStep hook);
  Task<Result<Attempt>> start(wire::SetupStep step, Result<wire::RunJob> wanted);
  void write(std::string_view bytes);
  void say(std::string_view line);
  void enter(wire::SetupPhase phase, std::string problem = {});
  [[nodiscard]] wire::SetupState state() const;

  Jobs& jobs_;
  std::string lineage_;
  std::int64_t boot_ = 0;
  wire::SetupState hooks_;
  std::optional<wire::RunHook> brought_;  // While the gateway's hook runs.
  std::list<Service> services_;
  Spool log_{std::string(wire::guest_spool_path) + "/setup.log"};
  bool at_line_start_ = true;
  AsyncCondition changed_;
};

}  // namespace paddock::guest
