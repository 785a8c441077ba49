#include "sandboxes/idleness.h"

#include <utility>

namespace paddock {
namespace {

constexpr auto longest_reprieve = 1h;
constexpr int busy_percent = 5;       // Of one processor.
constexpr int busy_bytes_per_ms = 2;  // More than a connection takes to stay alive.

Milliseconds window(Milliseconds timeout) { return std::min<Milliseconds>(timeout / 2, 30s); }

}  // namespace

bool was_busy(const WorkDone& before, const WorkDone& after) {
  const auto span = after.at - before.at;
  return 100 * Milliseconds(after.cpu_ms - before.cpu_ms) > busy_percent * span ||
         Milliseconds(after.bytes - before.bytes) > busy_bytes_per_ms * span;
}

bool Idleness::due(Clock::time_point now, Milliseconds timeout) const {
  return now >= (sample_ ? sample_->at + window(timeout) : last_used_ + timeout - window(timeout));
}

bool Idleness::sleepy(Clock::time_point now, Milliseconds timeout, std::int64_t cpu_ms,
                      std::int64_t bytes) {
  const auto previous = std::exchange(sample_, WorkDone{now, cpu_ms, bytes});
  if (!previous || now < last_used_ + timeout) return false;
  return !was_busy(*previous, {now, cpu_ms, bytes}) ||
         now >= last_used_ + timeout + longest_reprieve;
}

}  // namespace paddock
