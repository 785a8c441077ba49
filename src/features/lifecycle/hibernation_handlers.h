#pragma once

#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_hibernation_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes);

}  // namespace paddock
