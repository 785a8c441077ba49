#pragma once

// In the modern era, a tool's schema can have arguments repeated in HTTP headers. Pure.

#include "base/json.h"
#include "net/http.h"

namespace paddock {

bool is_header_name(std::string_view name);
// Text that a header could not carry is wrapped in base64.
std::string header_value(std::string_view text);
// Empty if the schema's annotations break the rules, so that the tool may not be offered.
std::optional<http::Headers> parameter_headers(const json::value& schema,
                                               const json::value& arguments);

}  // namespace paddock
