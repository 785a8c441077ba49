#pragma once

#include "api/picture.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// Its base64 stays under the 5 MB that models take.
inline constexpr std::int64_t max_picture_bytes = 3'750'000;

// A file of the sandbox, whole.
Task<Result<Picture>> read_picture(const SandboxHandle& handle, std::string path);

}  // namespace paddock
