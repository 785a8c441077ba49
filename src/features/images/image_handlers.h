#pragma once

#include "dispatch/dispatcher.h"
#include "features/images/builders.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_image_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Builders& builders);

}  // namespace paddock
