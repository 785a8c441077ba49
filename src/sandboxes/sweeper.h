#pragma once

#include "sandboxes/sandboxes.h"

namespace paddock {

// For ever: puts idle sandboxes to sleep, and deletes those whose time to live is over.
Task<> sweep_sandboxes(Sandboxes& sandboxes);

}  // namespace paddock
