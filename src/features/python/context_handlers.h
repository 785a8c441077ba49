#pragma once

#include "dispatch/dispatcher.h"
#include "features/history/history.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_context_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history);

}  // namespace paddock
