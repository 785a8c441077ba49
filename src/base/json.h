#pragma once

#include <boost/json/value.hpp>
#include <string>
#include <string_view>

#include "base/result.h"

namespace paddock {

namespace json = boost::json;

inline constexpr std::size_t max_json_depth = 64;

Result<json::value> parse_json(std::string_view text);
std::string to_text(const json::value& value);
// Indented, for people.
std::string to_pretty_text(const json::value& value);

// The member `key`, or null when `value` is no object or lacks it.
const json::value& member(const json::value& value, std::string_view key);
// Empty when `value` is no string.
std::string_view string_of(const json::value& value);

// A member of that kind, or else an empty one.
std::string text_in(const json::value& value, std::string_view key);
json::array items_in(const json::value& value, std::string_view key);

}  // namespace paddock
