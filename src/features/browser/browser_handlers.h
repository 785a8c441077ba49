#pragma once

#include "dispatch/dispatcher.h"
#include "features/history/history.h"
#include "features/history/payloads.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_browser_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, History& history,
                               Payloads& payloads);

}  // namespace paddock
