#pragma once

#include "dispatch/dispatcher.h"
#include "features/shares/shares.h"

namespace paddock {

void register_desktop_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Shares& shares);

}  // namespace paddock
