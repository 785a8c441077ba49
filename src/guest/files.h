#pragma once

// File requests. They run in the sandbox's own mount namespace, so no path or link leads out.

#include "wire/guest_protocol.h"

namespace paddock::guest {

Result<wire::ReadFile::Reply> perform(const wire::ReadFile& request);
Result<Empty> perform(const wire::WriteFile& request);
Result<std::int64_t> perform(const wire::EditFile& request);
Result<wire::ListFiles::Reply> perform(const wire::ListFiles& request);

}  // namespace paddock::guest
