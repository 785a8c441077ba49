#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace paddock {

std::string to_base64(std::string_view bytes);

// Takes wrapped lines. Padding is required, so that cut-off input is noticed.
std::optional<std::string> from_base64(std::string_view text);

// For URLs and tokens: with - and _, and without padding. Only the one spelling is taken back.
std::string to_base64url(std::string_view bytes);
std::optional<std::string> from_base64url(std::string_view text);

}  // namespace paddock
