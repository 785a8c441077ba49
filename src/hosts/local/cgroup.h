#pragma once

#include <stop_token>

#include "hosts/local/cgroup_layout.h"
#include "os/process.h"

namespace paddock {

// The cgroup of one instance. It is the only record of what runs there, so nothing is lost when
// the operator dies. Every call blocks.
class Cgroup {
 public:
  explicit Cgroup(CgroupPath path) : path_(std::move(path)) {}

  Result<> create(const Limits& limits) const;
  // Kills every process, waits until they are gone, and removes the cgroup.
  Result<> destroy() const;

  // Makes the command's every process be born inside. Keep the descriptor until it has started.
  Result<Fd> place(Command& command) const;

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
  // Shows the instance only as many CPUs as it may use, starting from the `first`.
  void narrow_cpus(std::int64_t count, std::size_t first) const;

  [[nodiscard]] std::int64_t cpu_ms() const;
  // Without the files that it has cached and no longer uses.
  [[nodiscard]] std::int64_t memory_bytes() const;
  // Without any cached file. A dump is about that large.
  [[nodiscard]] std::int64_t held_bytes() const;
  [[nodiscard]] bool has_reached_memory_limit() const;
  [[nodiscard]] std::int64_t processes() const;
  [[nodiscard]] std::int64_t memory_kills() const;
  [[nodiscard]] std::int64_t refused_processes() const;

 private:
  [[nodiscard]] std::vector<pid_t> members(std::string_view file = "cgroup.procs") const;
  [[nodiscard]] Fd open_member(pid_t pid) const;

  CgroupPath path_;
};

}  // namespace paddock
