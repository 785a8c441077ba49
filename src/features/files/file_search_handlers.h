#pragma once

#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_file_search_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes);

}  // namespace paddock
