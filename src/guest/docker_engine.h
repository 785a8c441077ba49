#pragma once

#include "guest/jobs.h"

namespace paddock::guest {

// The Docker Engine of a sandbox that may run containers. The guest holds its socket and passes
// each connection on, so the engine starts at its first use, and clients wait while it is away.
class DockerEngine {
 public:
  explicit DockerEngine(Jobs& jobs) : jobs_(jobs) {}

  // Does nothing the second time.
  void listen();

  // Before a dump, since CRIU cannot save the namespaces of containers.
  Task<> pause();
  // Starts what `pause` has stopped.
  void resume();
  // Until that is done, but for a limited time.
  Task<> wait_until_resumed();

 private:
  Task<> serve(Fd listener);
  Task<> carry(std::shared_ptr<Descriptor> client);
  Task<Result<>> start();
  Task<> start_again();
  Task<Result<std::shared_ptr<Job>>> run_script(std::string name, Strings words);

  Jobs& jobs_;
  std::shared_ptr<Job> daemon_;
  Semaphore changing_;
  AsyncCondition changed_;
  Deadline resuming_until_;
  bool listens_ = false;
  bool is_paused_ = false;
  bool had_containers_ = false;
};

}  // namespace paddock::guest
