#pragma once

#include "api/operation.h"
#include "os/process.h"

namespace paddock::client {

// An `Invoker` that performs sandbox_upload and sandbox_download on this machine's disk, within the
// `allowed` folders, and passes all else on to `remote`. Without any, the working folder is
// allowed. That is passed over if it is the home folder or above it, and with `never_home` so is
// any other.
Result<Invoker> with_local_disk(Invoker remote, Strings allowed, bool never_home);

}  // namespace paddock::client
