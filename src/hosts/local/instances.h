#pragma once

#include <atomic>

#include "hosts/local/cgroup_roots.h"
#include "hosts/local/criu.h"
#include "hosts/local/host_folder.h"
#include "hosts/local/instance_files.h"
#include "hosts/local/kept_images.h"
#include "hosts/local/resource_files.h"
#include "hosts/local/shared_memory.h"

namespace paddock {

struct ChangeOptions {
  std::stop_token stop;  // The instance is about to be destroyed.
  // Asked once a dump is written, which may be larger than was foreseen.
  std::function<Result<>()> check_room = [] { return Result<>(); };
};

// The local host's work on instances, as `Host` describes it. Calls block, and run on
// several threads, but never two that change the same instance. All state is in the kernel and on
// disk.
//
// An instance has a dump only while it is not running, and its disk is then exactly as the dump
// left it. `recover` restores that after a crash.
class Instances {
 public:
  Instances(Pool& pool, KeptImages& images, FolderGrants& grants,
            std::unique_ptr<ResourceFiles> resource_files, CgroupRoots cgroups,
            SharedMemory& shared_memory, Criu criu, std::string guest);

  // Once, before any other call.
  void recover();
  // An instance that has run since layout 1 reads its image from the cache, which may be cleared.
  // This saves and restores each such one, onto the image in the host folder.
  void move_off_the_cache(const ChangeOptions& options);

  Result<> create(const InstanceSpec& spec);
  Result<> create_volume(const InstanceId& volume, std::int64_t bytes);
  Result<bool> start(const InstanceId& instance, const std::optional<InstanceSettings>& settings,
                     const std::stop_token& stop, SharedMemory::Holder holder = nullptr);
  Result<> resize(const InstanceId& instance, const Limits& limits);
  Result<Fd> connect(const InstanceId& instance, const std::string& hostname);
  Result<> stop(const StopSpec& spec, const ChangeOptions& options);
  Result<bool> copy(const CopySpec& spec, const ChangeOptions& options);
  Result<> destroy(const InstanceId& instance);
  Result<std::vector<InstanceState>> list();
  Statistics statistics(const InstanceId& instance);

  // About what saving its memory would write now. Zero unless it runs.
  std::int64_t unsaved_bytes(const InstanceId& instance);

 private:
  // One start of an instance.
  struct Launch {
    InstanceId instance;
    InstanceRecord record;
    Cgroup cgroup;
    CpuList cpus;
    std::string user;
    std::stop_token stop;
    SharedMemory::Holder holder;
  };

  Result<InstanceRecord> record_for_start(const InstanceId& instance,
                                          const std::optional<InstanceSettings>& settings);
  CpuList choose_cpus(const Limits& limits);
  Result<> limit_disks(const InstanceId& instance, const InstanceRecord& record);
  Result<> launch(const Launch& how);
  Result<> boot(const Launch& how, std::vector<Step> mounting);
  Result<> resume(const Launch& how, std::vector<Step> mounting);
  Result<> apply_limits(const Launch& how);
  static Result<> finish_start(const Launch& how);
  Result<> end_processes(const InstanceId& instance);
  Result<> dump(Criu::Dump request, const Cgroup& cgroup);
  Result<> save_and_stop(const InstanceId& instance, const ChangeOptions& options);
  Result<> copy_disk(const CopySpec& spec, const std::stop_token& stop);
  Result<> copy_at_rest(const CopySpec& spec, const std::stop_token& stop);
  Result<> copy_with_memory(const CopySpec& spec, const ChangeOptions& options);
  void remove_unused_guests();

  Pool& pool_;
  KeptImages& images_;
  FolderGrants& grants_;
  std::unique_ptr<ResourceFiles> resource_files_;
  CgroupRoots cgroups_;
  SharedMemory& shared_memory_;
  Criu criu_;
  std::string guest_;
  std::atomic<std::size_t> next_cpu_ = 0;
};

}  // namespace paddock
