#pragma once

#include <fmt/core.h>

#include <string_view>

#include "base/json.h"

namespace paddock {

// Writes one line with the time to standard error. Control characters are replaced, so that text
// from a sandbox can neither forge a line nor drive a terminal.
void log_line(std::string_view message);

// From now on each line is a JSON object.
void log_as_json();
bool logs_json();
// Only for such a log.
void log_fields(std::string_view message, const json::object& fields);

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace paddock
