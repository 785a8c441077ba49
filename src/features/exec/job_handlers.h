#pragma once

#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_job_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes);

}  // namespace paddock
