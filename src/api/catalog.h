#pragma once

#include "api/operation.h"

namespace paddock {

std::span<const Operation> catalog();

// For names in our own code. A wrong one is a bug, and throws.
const Operation& operation_named(std::string_view name);

}  // namespace paddock
