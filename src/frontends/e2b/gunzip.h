#pragma once

#include "base/stream.h"

namespace paddock::e2b {

// Decompresses piece by piece. It fails if the input is cut off or damaged.
Source gunzipped(Source compressed);

}  // namespace paddock::e2b
