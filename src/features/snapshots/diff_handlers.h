#pragma once

#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_diff_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Workers& patch_workers);

}  // namespace paddock
