#pragma once

// SIGHUP makes the gateway take up the profiles in its settings file. Only root may be able to read
// that, so the operator reads it: that one file, whenever a byte comes.

#include "base/fd.h"
#include "operations/services.h"

namespace paddock {

// In the operator. `file` is as for `read_settings_file`.
Task<> lend_settings(Fd socket, std::string file);

// In the gateway, for ever.
Task<> reload_on_hang_up(Fd socket, const Services& services);

}  // namespace paddock
