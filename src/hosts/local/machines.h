#pragma once

#include <atomic>

#include "hosts/local/cgroup_roots.h"
#include "hosts/local/criu.h"
#include "hosts/local/host_folder.h"
#include "hosts/local/machine_files.h"

namespace paddock {

// The local host's work on machines, as `Host` describes it. Calls block, and run on
// several threads, but never two that change the same machine. All state is in the kernel and on
// disk.
//
// A machine has a dump only while it is not running, and its disk is then exactly as the dump
// left it. `recover` restores that after a crash.
class Machines {
 public:
  Machines(std::unique_ptr<Pool> pool, CgroupRoots cgroups, Criu criu, std::string guest);

  // Once, before any other call.
  void recover();

  Result<> create(const MachineSpec& spec);
  Result<bool> start(const std::string& machine);
  Result<Fd> connect(const std::string& machine, const std::string& hostname);
  Result<> stop(const StopSpec& spec);
  Result<bool> copy(const CopySpec& spec);
  Result<> destroy(const std::string& machine);
  std::vector<MachineState> list();
  Statistics statistics(const std::string& machine);

  Result<> make_room() { return pool_->make_room(); }

 private:
  Result<> boot(const std::string& machine, MachineRecord record, const Cgroup& cgroup);
  Result<> resume(const std::string& machine, const MachineRecord& record, const Cgroup& cgroup);
  Result<> finish_start(const std::string& machine, const MachineRecord& record,
                        const Cgroup& cgroup);
  Result<> copy_disk(const CopySpec& spec);
  Result<> copy_at_rest(const CopySpec& spec);
  Result<> copy_with_memory(const CopySpec& spec, const Cgroup& cgroup);
  void remove_unused_guests();

  std::unique_ptr<Pool> pool_;
  CgroupRoots cgroups_;
  Criu criu_;
  std::string guest_;
  std::atomic<std::size_t> next_cpu_ = 0;
};

}  // namespace paddock
