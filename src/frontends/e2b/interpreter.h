#pragma once

#include "api/contexts.h"
#include "frontends/e2b/session.h"

namespace paddock::e2b {

// The routes of E2B's code interpreter, on Paddock's contexts.
Task<> serve_interpreter(Visit& visit);

// A cell's output as a line of its stream. Pure.
json::object line_of(const api::CodeOutput& output);

}  // namespace paddock::e2b
