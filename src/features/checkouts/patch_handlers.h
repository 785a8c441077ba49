#pragma once

#include "base/workers.h"
#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_patch_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Workers& patch_workers);

}  // namespace paddock
