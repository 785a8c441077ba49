#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

namespace paddock {

using namespace std::chrono_literals;

// The steady clock, and whatever a unit test has skipped.
struct Clock {
  using duration = std::chrono::steady_clock::duration;
  using rep = duration::rep;
  using period = duration::period;
  using time_point = std::chrono::time_point<Clock>;
  static constexpr bool is_steady = true;

  static time_point now();

  // For unit tests: moves this clock and the wall clock on. Timers notice a skip only if they were
  // set after the process's first.
  static void skip(duration time);
  static bool has_skipped();
};
using Deadline = Clock::time_point;
using Milliseconds = std::chrono::milliseconds;

inline constexpr Deadline never = Deadline::max();

inline Deadline after(Clock::duration duration) { return Clock::now() + duration; }

inline std::int64_t milliseconds_since(Clock::time_point start) {
  return std::chrono::duration_cast<Milliseconds>(Clock::now() - start).count();
}

// Blocks. For what the kernel gives no event for.
bool poll_until(const std::function<bool()>& condition, Clock::duration limit);

// The wall clock, in milliseconds since 1970.
std::int64_t unix_ms();

// RFC 3339 in UTC, to the second.
std::string format_time(std::int64_t unix_ms);
// Likewise, to the millisecond.
std::string format_exact_time(std::int64_t unix_ms);

}  // namespace paddock
