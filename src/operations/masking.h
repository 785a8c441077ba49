#pragma once

#include "operations/operation.h"

namespace paddock {

// Runs an operation with `secrets` masked in its result, its error and its output events.
Task<Result<json::value>> run_masked(const Operation& operation, Call& call, json::value arguments,
                                     std::vector<std::string> secrets);

}  // namespace paddock
