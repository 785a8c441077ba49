#pragma once

#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_host_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, std::string public_url,
                            Accounts& accounts);

}  // namespace paddock
