#pragma once

// Readers for arguments that several operations take.

#include "base/fields.h"

namespace paddock {

inline constexpr std::int64_t max_path_bytes = 4095;

// The bytes that `content` stands for, in the encoding "utf-8" (or none) or "base64".
Result<std::string> decode_content(std::string content, std::string_view encoding);

Field& encodings(Field& field);

// Whether a process can be given these variables.
Result<> check_environment(const StringMap& variables);

}  // namespace paddock
