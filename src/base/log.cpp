#include "base/log.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"

namespace paddock {

void log_line(std::string_view message) {
  const auto line = fmt::format("{} {}\n", format_time(unix_ms()), one_line(message, 2000));
  std::ignore = write_all(STDERR_FILENO, line);
}

}  // namespace paddock
