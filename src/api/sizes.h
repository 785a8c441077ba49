#pragma once

#include "api/host_types.h"

namespace paddock {

Names size_names();

// Takes any letter case. The disk and process limits are the same for every size.
Result<Limits> limits_of_size(std::string_view name);

}  // namespace paddock
