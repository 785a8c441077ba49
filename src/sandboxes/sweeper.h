#pragma once

#include "accounts/accounts.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// For ever: puts idle sandboxes to sleep, and deletes those whose time is over.
Task<> sweep_sandboxes(Sandboxes& sandboxes, const Accounts& accounts);

}  // namespace paddock
