#pragma once

#include "dispatch/dispatcher.h"
#include "features/connections/broker.h"

namespace paddock {

void register_connection_handlers(Dispatcher& dispatcher, Accounts& accounts, Broker& broker);

}  // namespace paddock
