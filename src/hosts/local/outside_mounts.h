#pragma once

#include "hosts/local/cgroup.h"
#include "hosts/local/instance_files.h"

namespace paddock {

struct OutsideMount {
  std::string key;  // Names it in a dump.
  std::string source;
  std::string target;
  bool writable = false;
  bool is_shared = false;  // Its files change while the instance is saved.
};

// Once, in the operator's private mounts.
Result<> prepare_outside_mounts();

// All that an instance has mounted from outside, apart from devices, in the order of mounting.
std::vector<OutsideMount> outside_mounts(const InstanceId& instance, const InstanceRecord& record,
                                         const Cgroup& cgroup);

// Empty stand-ins for those of a dump that was made with the other version of cgroups.
std::vector<OutsideMount> mounts_of_other_cgroups(const Cgroup& cgroup);

// The sources of an instance's volumes and folders, which exist only for the process that launches
// it.
struct SharedSources {
  std::vector<Fd> descriptors;
  // The process must then copy its mount namespace. The kernel locks the flags of mounts that come
  // from another user namespace, so that even a root who may mount cannot make them writable.
  std::vector<Step> steps;
};

// `user` is the sandbox's, and owns the files of mounted folders. Blocks.
Result<SharedSources> open_shared_sources(const InstanceId& instance, const InstanceRecord& record,
                                          const std::string& user);

}  // namespace paddock
