#pragma once

#include "os/state_folder.h"

namespace paddock {

// Stops the gateway, kills its sandboxes, and removes what `StateFolder` lists, and nothing else.
Result<> erase_state(const StateFolder& state);

}  // namespace paddock
