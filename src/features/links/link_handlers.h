#pragma once

#include "dispatch/dispatcher.h"
#include "features/links/links.h"

namespace paddock {

void register_link_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, std::string public_url,
                            Artifacts& artifacts, Links& links);

}  // namespace paddock
