#pragma once

#include "api/environments.h"
#include "dispatch/dispatcher.h"
#include "features/lifecycle/idempotency_keys.h"
#include "features/secrets/vault.h"
#include "features/usage/meter.h"

namespace paddock {

void register_sandbox_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Vault& vault,
                               Collection<Environment>& environments, Meter& meter,
                               IdempotencyKeys& idempotency_keys);

}  // namespace paddock
