#pragma once

#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_file_detail_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes);

}  // namespace paddock
