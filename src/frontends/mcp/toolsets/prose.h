#pragma once

#include "frontends/mcp/toolset.h"

// What toolsets that answer in prose have in common.
namespace paddock::mcp {

// A member as text: a string as it is, and nothing for null.
std::string text(const json::value& object, std::string_view key);
// A line of its own, or nothing without a value.
std::string line(std::string_view before, const std::string& value);

// The first `count` characters, and then how many there were.
std::string head_of(std::string_view all, std::size_t count = 12'000);
// That, in a block of code.
std::string fenced(std::string_view all, std::size_t count = 12'000);

// One "LABEL: VALUE" to a line, for words of the form KEY or LABEL=KEY.
std::string labelled(const json::value& object, std::string_view words);

// An error as Shipyard begins one.
std::string shipyard_error(const Error& error);

}  // namespace paddock::mcp
