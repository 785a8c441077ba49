#pragma once

#include "sandboxes/python.h"

namespace paddock {

// Its base64 stays under the 5 MB that models take.
inline constexpr std::int64_t max_picture_bytes = 3'750'000;

// A file of the sandbox, whole.
Task<Result<Picture>> read_picture(const Visit& visit, std::string path);

}  // namespace paddock
