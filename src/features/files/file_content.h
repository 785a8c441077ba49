#pragma once

#include <string_view>

#include "base/result.h"

namespace paddock {

// The media type of a picture that models can see; empty for anything else.
std::string_view picture_type(std::string_view start);

// A piece of a file, read at `offset`, if it is text. When `more` follows, a character that the
// piece cuts short is left for the next. An error says what the file is instead.
Result<std::string_view> as_text(std::string_view piece, std::int64_t offset, bool more);

}  // namespace paddock
