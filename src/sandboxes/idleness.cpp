#include "sandboxes/idleness.h"

#include <utility>

namespace paddock {
namespace {

constexpr auto longest_reprieve = 1h;
constexpr int busy_percent = 5;  // Of one processor.

Milliseconds window(Milliseconds timeout) { return std::min<Milliseconds>(timeout / 2, 30s); }

}  // namespace

bool Idleness::due(Clock::time_point now, Milliseconds timeout) const {
  return now >= (sample_ ? sample_->at + window(timeout) : last_used_ + timeout - window(timeout));
}

bool Idleness::sleepy(Clock::time_point now, Milliseconds timeout, std::int64_t cpu_ms) {
  const auto previous = std::exchange(sample_, Sample{now, cpu_ms});
  if (!previous || now < last_used_ + timeout) return false;
  const bool busy =
      100 * Milliseconds(cpu_ms - previous->cpu_ms) > busy_percent * (now - previous->at);
  return !busy || now >= last_used_ + timeout + longest_reprieve;
}

}  // namespace paddock
