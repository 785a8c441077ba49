#pragma once

#include <stop_token>

#include "hosts/local/cgroup_layout.h"
#include "hosts/local/resource_views.h"
#include "os/process.h"

namespace paddock {

// Those that a process may run on. Zero stands for this one.
CpuList cpus_of(pid_t process);

// The cgroup of one instance. It is the only record of what runs there, so nothing is lost when
// the operator dies. Every call blocks.
class Cgroup {
 public:
  explicit Cgroup(CgroupPath path) : path_(std::move(path)) {}

  Result<> create(const Limits& limits) const;
  Result<> change_limits(const Limits& limits) const;
  // Lets the sandbox's root make cgroups below it. Its limits stay out of reach.
  Result<> delegate() const;
  // Kills every process, waits until they are gone, and removes the cgroup.
  Result<> destroy() const;

  // Makes the command's every process be born inside. Keep the descriptor until it has started.
  Result<Fd> place(Command& command) const;

  // What a process that we do not start needs for the same: the folder of v2, or each `tasks` of
  // v1.
  [[nodiscard]] Result<std::vector<Fd>> open_for_joining() const;

  Result<> while_frozen(const std::function<Result<>()>& work, const std::stop_token& stop) const;
  void thaw() const;

  // A pidfd of the instance's process 1. Empty when it is not running.
  [[nodiscard]] Fd guest() const;
  // Its id on the host, or 0.
  [[nodiscard]] pid_t guest_id() const;
  // Gives each of its processes in turn, by id and by pidfd.
  void each_process(const std::function<void(pid_t, const Fd&)>& visit) const;
  // Names a process, given by its id on the host, as the sandbox knows it. Empty if it is not ours.
  [[nodiscard]] std::string describe_process(pid_t pid) const;
  // Makes all its threads run on those CPUs.
  void assign_cpus(const CpuList& cpus) const;

  [[nodiscard]] const CgroupPath& path() const { return path_; }

  [[nodiscard]] std::int64_t cpu_ms() const;
  // Pages that a restore took from a holder stay charged to that. These figures have them too.
  Result<> note_shared_bytes(std::int64_t bytes) const;
  [[nodiscard]] std::int64_t restored_shared_bytes() const;
  // Those of them that it has neither changed nor freed.
  [[nodiscard]] std::int64_t shared_bytes() const;
  // Kills its largest process if it is over the limit with those, as the kernel does without them.
  void enforce_limit_with_shared_memory(std::int64_t limit) const;
  // With all cached files.
  [[nodiscard]] std::int64_t used_bytes() const;
  // Without the files that it has cached and no longer uses.
  [[nodiscard]] std::int64_t memory_bytes() const;
  // Files that are cached and idle.
  [[nodiscard]] std::int64_t cached_bytes() const;
  // Without any cached file. A dump is about that large.
  [[nodiscard]] std::int64_t held_bytes() const;
  [[nodiscard]] bool has_reached_memory_limit() const;
  [[nodiscard]] std::int64_t processes() const;
  [[nodiscard]] std::int64_t memory_kills() const;
  [[nodiscard]] std::int64_t refused_processes() const;

 private:
  [[nodiscard]] std::vector<pid_t> members(std::string_view file = "cgroup.procs") const;
  [[nodiscard]] Fd open_member(pid_t pid) const;
  [[nodiscard]] std::int64_t charged_bytes() const;

  CgroupPath path_;
};

}  // namespace paddock
