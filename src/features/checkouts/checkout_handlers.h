#pragma once

#include "dispatch/dispatcher.h"
#include "features/checkouts/pushes.h"

namespace paddock {

void register_checkout_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Pushes& pushes);

}  // namespace paddock
