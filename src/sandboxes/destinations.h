#pragma once

#include "api/inspection.h"
#include "base/fields.h"

namespace paddock {

// Puts it first in the list, which keeps the last 200.
void note_dial(std::vector<Dialled>& destinations, std::string_view address,
               const Result<>& outcome);

}  // namespace paddock
