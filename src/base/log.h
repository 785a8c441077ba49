#pragma once

#include <fmt/core.h>

#include <string_view>

namespace paddock {

// Writes one line with the time to standard error. Control characters are replaced, so that text
// from a sandbox can neither forge a line nor drive a terminal.
void log_line(std::string_view message);

template <class... Args>
void log(fmt::format_string<Args...> format, Args&&... args) {
  log_line(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace paddock
