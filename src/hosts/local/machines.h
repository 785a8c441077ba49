#pragma once

#include <atomic>

#include "hosts/local/cgroup_roots.h"
#include "hosts/local/host_folder.h"
#include "hosts/local/machine_files.h"

namespace paddock {

// The local host's work on machines. Calls block, and run on several threads, but never two that
// change the same machine. All state is in the kernel and on disk.
class Machines {
 public:
  Machines(std::unique_ptr<Pool> pool, CgroupRoots cgroups, std::string guest);

  Result<> create(const MachineSpec& spec);
  Result<> start(const std::string& machine);
  Result<Fd> connect(const std::string& machine, const std::string& hostname);
  Result<> destroy(const std::string& machine);
  std::vector<MachineState> list();
  Statistics statistics(const std::string& machine);

  Result<> make_room() { return pool_->make_room(); }
  // Only while no other call runs.
  void remove_unused_guests();

 private:
  Result<> boot(const std::string& machine, MachineRecord record, const Cgroup& cgroup);

  std::unique_ptr<Pool> pool_;
  CgroupRoots cgroups_;
  std::string guest_;
  std::atomic<std::size_t> next_cpu_ = 0;
};

}  // namespace paddock
