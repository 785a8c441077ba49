#include "base/log.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

namespace paddock {

namespace {

bool as_json = false;  // Set before any thread starts.

}  // namespace

void log_as_json() { as_json = true; }

bool logs_json() { return as_json; }

void log_fields(std::string_view message, const json::object& fields) {
  json::object line{{"time", format_time(unix_ms())}, {"message", one_line(message, 2000)}};
  line.insert(fields.begin(), fields.end());
  std::ignore = write_all(STDERR_FILENO, to_text(std::move(line)) + "\n");
}

void log_line(std::string_view message) {
  if (as_json) return log_fields(message, {});
  const auto line = fmt::format("{} {}\n", format_time(unix_ms()), one_line(message, 2000));
  std::ignore = write_all(STDERR_FILENO, line);
}

}  // namespace paddock
