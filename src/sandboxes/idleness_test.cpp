
#include "sandboxes/idleness.h"

#include "support.h"

namespace paddock {
namespace {

// When a sandbox that is busy for a while after its last use is put to sleep.
Clock::duration falls_asleep_after(Milliseconds timeout, Milliseconds busy_for,
                                   std::int64_t bytes_per_second = 0) {
  const Clock::time_point used{};
  Idleness idleness(used);
  for (Milliseconds idle{};; idle += 1s) {
    if (idleness.due(used + idle, timeout) &&
        idleness.sleepy(used + idle, timeout, std::min(idle, busy_for).count(),
                        bytes_per_second * (idle / 1s)))
      return idle;
  }
}

TEST(Idleness, ABusyProcessorPutsSleepOffByAnHourAtMost) {
  EXPECT_EQ(falls_asleep_after(10min, 0min), 10min);
  EXPECT_EQ(falls_asleep_after(10min, 5min), 10min);
  EXPECT_EQ(falls_asleep_after(10min, 20min), 20min + 30s);
  EXPECT_EQ(falls_asleep_after(10min, 9h), 70min);
}

TEST(Idleness, ADownloadPutsSleepOffAndAKeepAliveDoesNot) {
  EXPECT_EQ(falls_asleep_after(10min, 0min, 10'000), 70min);
  EXPECT_EQ(falls_asleep_after(10min, 0min, 100), 10min);
}

}  // namespace
}  // namespace paddock
