#pragma once

#include <string>

#include "base/result.h"

namespace paddock {

// Where a process of ours mounts what it needs. Each has its own, and the machine sees an empty
// folder: no mount of ours can be left behind, and no path of the user's ends up in mount options.
inline const std::string private_root = "/run/paddock";

// Gives this process a mount namespace with a fresh tmpfs at `private_root`. It must have only one
// thread.
Result<> enter_private_mounts();

// Makes `target` if it is missing.
Result<> bind_folder(const std::string& source, const std::string& target);

}  // namespace paddock
