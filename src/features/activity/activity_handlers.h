#pragma once

#include "dispatch/dispatcher.h"
#include "features/secrets/leases.h"

namespace paddock {

void register_activity_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Leases& leases,
                                Accounts& accounts, Activity& activity);

}  // namespace paddock
