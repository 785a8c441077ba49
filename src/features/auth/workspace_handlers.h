#pragma once

#include "dispatch/dispatcher.h"
#include "features/connections/broker.h"
#include "features/webhooks/webhooks.h"

namespace paddock {

void register_workspace_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Vault& vault,
                                 Accounts& accounts, Broker& broker, Webhooks& webhooks);

}  // namespace paddock
