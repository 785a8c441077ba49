#pragma once

#include <optional>
#include <string>

#include "base/clock.h"

namespace paddock {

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
  struct Sample {
    Clock::time_point at;
    std::int64_t cpu_ms;
    std::int64_t bytes;
  };

  Clock::time_point last_used_ = Clock::now();
  std::optional<Sample> sample_;
};

}  // namespace paddock
