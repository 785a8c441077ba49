#pragma once

// The kernel counts some things for each user, and charges those of a user namespace to the user
// who made it as well. So all sandboxes draw on root's allowance, and each may take only a part.

#include "base/fd.h"
#include "base/json.h"

namespace paddock {

// Queued signals and message queues, as the OCI runtime takes them.
json::array sandbox_resource_limits();

// inotify's instances and watches, in the user namespace of the process behind that pidfd. Blocks.
Result<> limit_file_watches(const Fd& process);

}  // namespace paddock
