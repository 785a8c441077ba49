#pragma once

#include "dispatch/dispatcher.h"
#include "features/connections/broker.h"

namespace paddock {

void register_connection_tool_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes,
                                       Broker& broker);

}  // namespace paddock
