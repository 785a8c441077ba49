#include "base/clock.h"

#include <array>
#include <atomic>
#include <ctime>
#include <thread>

namespace paddock {
namespace {

std::atomic<Clock::duration> skipped{};

}  // namespace

Clock::time_point Clock::now() {
  return time_point(std::chrono::steady_clock::now().time_since_epoch() + skipped.load());
}

void Clock::skip(duration time) { skipped = skipped.load() + time; }

bool Clock::has_skipped() { return skipped.load() > 0s; }

bool poll_until(const std::function<bool()>& condition, Clock::duration limit) {
  const Deadline deadline = after(limit);
  for (auto pause = 100us; !condition(); pause = std::min(2 * pause, 10'000us)) {
    if (Clock::now() > deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::int64_t unix_ms() {
  const auto now = std::chrono::system_clock::now().time_since_epoch() + skipped.load();
  return std::chrono::duration_cast<Milliseconds>(now).count();
}

std::string format_exact_time(std::int64_t unix_ms) {
  const std::int64_t fraction = ((unix_ms % 1000) + 1000) % 1000;
  std::string text = format_time(unix_ms - fraction);
  return text.insert(text.size() - 1, "." + std::to_string(1000 + fraction).substr(1));
}

std::string format_time(std::int64_t unix_ms) {
  const std::time_t seconds = unix_ms / 1000;
  std::tm parts{};
  ::gmtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(), std::strftime(text.data(), text.size(), "%FT%TZ", &parts)};
}

}  // namespace paddock
