#pragma once

#include "base/json.h"

namespace paddock::rest {

json::object openapi_document();

}  // namespace paddock::rest
