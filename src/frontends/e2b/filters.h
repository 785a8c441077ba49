#pragma once

// The filters of E2B's list of sandboxes. Pure.

#include "base/fields.h"

namespace paddock::e2b {

// From the query's value, in which the pairs are still encoded twice.
Result<StringMap> parse_metadata_filter(std::string_view text);

// From RFC 3339 to milliseconds since 1970.
Result<std::int64_t> parse_time(const std::string& text);

}  // namespace paddock::e2b
