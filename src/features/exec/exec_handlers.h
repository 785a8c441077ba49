#pragma once

#include "dispatch/dispatcher.h"
#include "features/history/history.h"
#include "features/secrets/leases.h"

namespace paddock {

void register_exec_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history,
                            Leases& leases);

}  // namespace paddock
