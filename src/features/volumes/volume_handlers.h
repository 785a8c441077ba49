#pragma once

#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_volume_handlers(Dispatcher& dispatcher, Volumes& volumes, Hosts& hosts);

}  // namespace paddock
