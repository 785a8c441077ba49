#pragma once

#include <optional>
#include <string>

#include "base/clock.h"

namespace paddock {

// All the processor time that a sandbox has used by then, and all that it has sent and received.
struct WorkDone {
  Clock::time_point at;
  std::int64_t cpu_ms = 0;
  std::int64_t bytes = 0;
};

bool was_busy(const WorkDone& before, const WorkDone& after);

// Decides when a running sandbox has been idle long enough to sleep. Pure: time is passed in.
//
// It is idle when it has not been used for the timeout, and its processors and its network are at
// rest. Those are watched only toward the end, and keep it awake for an hour at most.
class Idleness {
 public:
  Idleness() = default;
  explicit Idleness(Clock::time_point used) : last_used_(used) {}

  // Whether `sleepy` should be asked.
  [[nodiscard]] bool due(Clock::time_point now, Milliseconds timeout) const;
  // Takes all the processor time that the sandbox has used, and all that it has sent and received.
  bool sleepy(Clock::time_point now, Milliseconds timeout, std::int64_t cpu_ms, std::int64_t bytes);

 private:
  Clock::time_point last_used_ = Clock::now();
  std::optional<WorkDone> sample_;
};

}  // namespace paddock
