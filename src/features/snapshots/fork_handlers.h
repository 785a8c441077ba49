#pragma once

#include "dispatch/dispatcher.h"
#include "features/lifecycle/idempotency_keys.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_fork_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes,
                            IdempotencyKeys& idempotency_keys);

}  // namespace paddock
