#pragma once

#include "dispatch/dispatcher.h"
#include "features/usage/meter.h"

namespace paddock {

void register_usage_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Meter& meter);

}  // namespace paddock
