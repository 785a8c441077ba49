#pragma once

#include "base/process.h"
#include "operations/operation.h"

namespace paddock::client {

// An `Invoker` that performs sandbox_upload and sandbox_download on this machine's disk, within the
// `allowed` folders, and passes all else on to `remote`.
Result<Invoker> with_local_disk(Invoker remote, Strings allowed);

}  // namespace paddock::client
