#pragma once

// How the image that a record names gets to the record's host.

#include "sandboxes/sandboxes.h"

namespace paddock {

// As that host knows it. Empty if it must be prepared first.
Task<Result<std::optional<Image>>> find_image(Sandboxes& sandboxes, SandboxRecord record);
// Builds it, sends it there, or has the host pull it.
Task<Result<Image>> prepare_image(Sandboxes& sandboxes, SandboxRecord record,
                                  wire::EventSink progress);

}  // namespace paddock
