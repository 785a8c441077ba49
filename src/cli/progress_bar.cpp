#include "cli/progress_bar.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/units.h"

namespace paddock::cli {

ProgressBar::~ProgressBar() {
  if (drawn_ != Clock::time_point()) std::ignore = write_all(STDERR_FILENO, "\r\x1b[K");
}

client::ByteProgress ProgressBar::sink() {
  if (::isatty(STDERR_FILENO) == 0) return {};
  return std::bind_front(&ProgressBar::draw, this);
}

void ProgressBar::draw(std::int64_t done, std::int64_t total) {
  constexpr std::int64_t width = 30;
  if (Clock::now() < drawn_ + 100ms) return;
  drawn_ = Clock::now();
  std::string line = rough_size(done);
  if (total > 0) {
    const auto percent = std::min<std::int64_t>(100, 100 * done / total);
    line = fmt::format("[{:<{}}] {:3}%  {} of {}", std::string(width * percent / 100, '='), width,
                       percent, line, rough_size(total));
  }
  const auto rate = 1000 * done / std::max<std::int64_t>(milliseconds_since(start_), 1);
  std::ignore = write_all(STDERR_FILENO, fmt::format("\r{}  {}/s\x1b[K", line, rough_size(rate)));
}

}  // namespace paddock::cli
