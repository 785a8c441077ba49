#pragma once

#include "wire/rpc.h"
#include "wire/search_protocol.h"

namespace paddock::guest {

// Blocks, with the rights that the process has.
Result<wire::SearchFiles::Reply> search(const wire::SearchFiles& request);

// In a process of its own, since a pattern or a file can take any time and much memory.
Task<Result<wire::SearchFiles::Reply>> search_in_child(wire::SearchFiles request);

}  // namespace paddock::guest
