#pragma once

#include "api/common_arguments.h"
#include "api/execution.h"
#include "api/operation.h"
#include "dispatch/call.h"
#include "features/history/history.h"
#include "sandboxes/record.h"

namespace paddock {

// Enters an execution in the history, and gives its id.
Task<std::string> record_execution(History& history, const Call& call, const SandboxRecord& sandbox,
                                   api::Described described, Execution execution);

// A replay allows the default time, and needs to know only of a longer one.
inline std::optional<std::int64_t> unusual_limit(std::int64_t seconds) {
  return seconds > 600 ? std::optional(seconds) : std::nullopt;
}

// The parts that are not empty, each on lines of its own.
std::string stacked(const Names& parts);

}  // namespace paddock
