#pragma once

#include "base/json.h"

namespace paddock {

// The `linux.seccomp` section of a sandbox's OCI configuration.
json::object seccomp_profile();

}  // namespace paddock
