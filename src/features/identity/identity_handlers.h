#pragma once

#include "dispatch/dispatcher.h"
#include "features/identity/identity.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_identity_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Identity& identity);

}  // namespace paddock
