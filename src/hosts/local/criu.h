#pragma once

// CRIU, driven through its own RPC. Unlike action scripts, that costs no process for each hook,
// and if we die CRIU lets the sandbox run on. It is given up after a minute without progress.

#include "hosts/local/cgroup.h"
#include "hosts/local/instance_files.h"
#include "hosts/local/memory_holder.h"

namespace paddock {

class Criu {
 public:
  using Hook = std::function<Result<>()>;

  // A dump inherits `lock`, so the next operator waits for one that outlives us. A restore is
  // simply killed with its cgroup.
  Criu(std::string program, int lock) : program_(std::move(program)), lock_(lock) {}

  struct Dump {
    InstanceId instance;
    std::string images;  // An empty folder.
    bool leave_running = false;
    // The images are complete. If it fails, the instance runs on. Without `leave_running` it must
    // kill the instance's processes.
    Hook while_frozen;
    std::stop_token stop;                  // For an instance that is being destroyed.
    const MemoryHolder* holder = nullptr;  // It makes unchanged pages quicker to find.
  };

  struct Restore {
    InstanceId instance;
    std::string images;
    std::vector<Step> mounting;  // As for `boot_guest`.
    Hook before_resuming;        // The processes exist, and have not run yet.
    std::stop_token stop;
    const MemoryHolder* holder = nullptr;  // If it fails, the restore shares nothing.
  };

  // When CRIU refuses a process the error is a `conflict` that names it, and the instance runs on.
  Result<> dump(const Dump& request, const InstanceRecord& record, const Cgroup& cgroup) const;
  // Notes in the cgroup how much it shares.
  Result<> restore(const Restore& request, const InstanceRecord& record,
                   const Cgroup& cgroup) const;

  // For an instance whose dump was cut off without a word from CRIU.
  static void clean_up_after(const Cgroup& cgroup, Confinement confinement);

 private:
  struct Job;
  struct Started {
    Child criu;
    Fd socket;
  };

  static Result<> run(const Job& job);
  Result<Started> start(Command command, int output) const;
  static Result<Started> fork_holder(const Restore& request, const Cgroup& cgroup,
                                     const Strings& environment, int mounts, int output);

  std::string program_;
  int lock_;
};

}  // namespace paddock
