#pragma once

// The kernel counts some things for each user, and charges those of a user namespace to the user
// who owns it as well. So each instance's namespace has an owner of its own, and uses up nobody
// else's allowance.

#include "base/fd.h"
#include "base/ids.h"
#include "base/json.h"

namespace paddock {

// An id that no process has.
uid_t namespace_owner(const InstanceId& instance);

// A user namespace with the sandboxes' ids, which belongs to that owner.
Result<Fd> make_user_namespace(const InstanceId& instance);

// One with any ids. The maps are as /proc takes them.
Result<Fd> make_user_namespace(uid_t owner, const std::string& users, const std::string& groups);

// Queued signals and message queues, as the OCI runtime takes them.
json::array sandbox_resource_limits();

// inotify's instances and watches, in the user namespace of the process behind that pidfd. Blocks.
Result<> limit_file_watches(const Fd& process);

}  // namespace paddock
