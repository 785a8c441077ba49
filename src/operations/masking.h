#pragma once

#include "operations/operation.h"

namespace paddock {

// Runs an operation with the workspace's secrets masked in its result, its error and its output.
Task<Result<json::value>> run_masked(const Operation& operation, Call& call, json::value arguments,
                                     std::vector<std::string> secrets);

}  // namespace paddock
