#pragma once

// Kubernetes cannot pause a pod, so a copy of its workspace stops the processes with signals.

#include "base/result.h"

namespace paddock::guest {

// Stops every process of a sandbox's container but the guest, its streams and the caller. Anywhere
// else it does nothing. Blocks.
Result<> hold_processes();

// Lets those go on that any call of `hold_processes` has stopped.
void release_held_processes();

}  // namespace paddock::guest
