#pragma once

// A backup is a tar archive of a state folder and the built-in images that it uses.

#include "os/state_folder.h"

namespace paddock {

// The gateway must be stopped. The file's ending chooses a compression, as it does for tar.
Result<> back_up(const StateFolder& state, const std::string& file);

// Into a state folder that is empty or missing.
Result<> restore_backup(const StateFolder& state, const std::string& file);

}  // namespace paddock
