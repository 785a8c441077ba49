#pragma once

#include "sandboxes/sandboxes.h"

namespace paddock {

// Sends an image's files as one tar archive, in "data" events. No quota counts the instance that
// reads them.
Task<Result<>> send_image_files(Sandboxes& sandboxes, Image image, wire::EventSink sink,
                                std::stop_token stop);

// Of an instance that only reads or unpacks an image.
inline constexpr Limits import_limits{2000, 2 * gib, 64 * gb, 16};

}  // namespace paddock
