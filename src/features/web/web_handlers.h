#pragma once

#include "dispatch/dispatcher.h"
#include "features/web/fetch.h"
#include "features/web/search.h"

namespace paddock {

void register_web_handlers(Dispatcher& dispatcher, WebSearch& search, WebFetch& fetch);

}  // namespace paddock
