#pragma once

#include <atomic>

#include "hosts/local/cgroup_roots.h"
#include "hosts/local/criu.h"
#include "hosts/local/host_folder.h"
#include "hosts/local/kept_images.h"
#include "hosts/local/machine_files.h"

namespace paddock {

struct ChangeOptions {
  std::stop_token stop;  // The machine is about to be destroyed.
  // Asked once a dump is written, which may be larger than was foreseen.
  std::function<Result<>()> check_room = [] { return Result<>(); };
};

// The local host's work on machines, as `Host` describes it. Calls block, and run on
// several threads, but never two that change the same machine. All state is in the kernel and on
// disk.
//
// A machine has a dump only while it is not running, and its disk is then exactly as the dump
// left it. `recover` restores that after a crash.
class Machines {
 public:
  Machines(Pool& pool, KeptImages& images, CgroupRoots cgroups, Criu criu, std::string guest);

  // Once, before any other call.
  void recover();

  Result<> create(const MachineSpec& spec);
  Result<bool> start(const std::string& machine, const std::stop_token& stop);
  Result<Fd> connect(const std::string& machine, const std::string& hostname);
  Result<> stop(const StopSpec& spec, const ChangeOptions& options);
  Result<bool> copy(const CopySpec& spec, const ChangeOptions& options);
  Result<> destroy(const std::string& machine);
  Result<std::vector<MachineState>> list();
  Statistics statistics(const std::string& machine);

  // About what saving its memory would write now. Zero unless it runs.
  std::int64_t unsaved_bytes(const std::string& machine);

 private:
  Result<> boot(const std::string& machine, MachineRecord record, const Cgroup& cgroup,
                const std::stop_token& stop);
  Result<> resume(const std::string& machine, const MachineRecord& record, const Cgroup& cgroup,
                  const std::stop_token& stop);
  Result<> finish_start(const std::string& machine, const MachineRecord& record,
                        const Cgroup& cgroup);
  Result<> dump(const Criu::Dump& request, const Cgroup& cgroup);
  Result<> save_and_stop(const std::string& machine, const ChangeOptions& options);
  Result<> copy_disk(const CopySpec& spec, const std::stop_token& stop);
  Result<> copy_at_rest(const CopySpec& spec, const std::stop_token& stop);
  Result<> copy_with_memory(const CopySpec& spec, const ChangeOptions& options);
  void remove_unused_guests();

  Pool& pool_;
  KeptImages& images_;
  CgroupRoots cgroups_;
  Criu criu_;
  std::string guest_;
  std::atomic<std::size_t> next_cpu_ = 0;
};

}  // namespace paddock
