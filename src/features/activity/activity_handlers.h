#pragma once

#include "dispatch/dispatcher.h"
#include "features/activity/sampler.h"
#include "features/activity/timeline.h"
#include "features/secrets/leases.h"

namespace paddock {

void register_activity_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Leases& leases,
                                Accounts& accounts, Activity& activity, Timeline& timeline);
void register_timeline_handlers(Dispatcher& dispatcher, const Registry& registry,
                                Timeline& timeline, Sampler& sampler);

api::CallView call_view(const WatchedCall& call);

}  // namespace paddock
