#pragma once

#include "dispatch/dispatcher.h"
#include "features/webhooks/webhooks.h"

namespace paddock {

void register_webhook_handlers(Dispatcher& dispatcher, Webhooks& webhooks);

}  // namespace paddock
