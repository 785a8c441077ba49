#pragma once

// The local host's part in a backup. Each of these enters private mounts, so the process must have
// only one thread.

#include <functional>

#include "os/process.h"

namespace paddock {

// Is given the entries of the host folder that belong in the backup.
using HostArchiver = std::function<Result<>(const Strings&)>;

// Without a gateway. Calls `archive` while the disks lie still; sandboxes that run wait to write.
Result<> archive_resting_host(const std::string& folder, const std::string& cache,
                              const HostArchiver& archive);

// Beside a gateway, which keeps these `snapshots` meanwhile. Writers wait only for a moment. What
// this puts in the folder `extras` belongs in the backup's host folder too.
Result<> archive_snapshots(const std::string& folder, const Strings& snapshots,
                           const std::string& extras, const HostArchiver& archive);

// Makes an unpacked host folder a host of its own, whose disks fit copies of their images.
Result<> adopt_host_folder(const std::string& folder);

}  // namespace paddock
