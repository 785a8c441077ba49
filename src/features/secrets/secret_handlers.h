#pragma once

#include "dispatch/dispatcher.h"
#include "features/secrets/leases.h"

namespace paddock {

void register_secret_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Vault& vault,
                              Leases& leases);

}  // namespace paddock
