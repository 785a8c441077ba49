#pragma once

// Boots an instance with crun, the OCI runtime.

#include "hosts/local/cgroup.h"
#include "hosts/local/instance_files.h"

namespace paddock {

// Once, in the operator's private mounts.
Result<> prepare_runtime();

// Returns when the guest is listening. `mounting` gives crun the instance's root and other sources.
Result<> boot_guest(const InstanceId& instance, const InstanceRecord& record, const Cgroup& cgroup,
                    std::vector<Step> mounting, const std::stop_token& stop);

}  // namespace paddock
