#pragma once

#include "hosts/host.h"
#include "hosts/local/folder_grants.h"
#include "hosts/local/host_folder.h"

namespace paddock {

// Sandboxes on this machine. The process must be root and have one thread; it gets private mounts.
// The host belongs to the running event loop, and must live as long as that does.
Result<std::unique_ptr<Host>> open_local_host(
    const std::string& folder, const std::string& cache, const LocalHostSettings& settings,
    std::shared_ptr<FolderGrants> grants = std::make_shared<FolderGrants>());

}  // namespace paddock
