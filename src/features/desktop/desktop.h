#pragma once

#include "api/desktop.h"
#include "os/process.h"

namespace paddock {

// The arguments with which xdotool does it. None for a screenshot.
Result<Strings> xdotool_arguments(const DesktopAction& wanted);

}  // namespace paddock
