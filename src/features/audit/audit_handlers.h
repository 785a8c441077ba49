#pragma once

#include "dispatch/dispatcher.h"

namespace paddock {

void register_audit_handlers(Dispatcher& dispatcher, Audit& audit);

}  // namespace paddock
