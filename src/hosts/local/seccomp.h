#pragma once

#include "base/json.h"
#include "hosts/local/confinement.h"

namespace paddock {

// The `linux.seccomp` section of a sandbox's OCI configuration.
json::object seccomp_profile(Confinement confinement);

}  // namespace paddock
