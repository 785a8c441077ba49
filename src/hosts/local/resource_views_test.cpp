#include "hosts/local/resource_views.h"

#include "base/units.h"
#include "support.h"

namespace paddock {
namespace {

TEST(ResourceViews, MemoryIsTheSandboxsOwnAndNeverMoreThanTheMachines) {
  constexpr std::string_view machine =
      "MemTotal: 4096 kB\nMemFree: 1 kB\nMemAvailable: 2 kB\nSwapTotal: 9 kB\nHugePages_Free: 3\n";
  EXPECT_EQ(
      meminfo_view(machine, {.limit = 2 * mib, .used = mib, .held = 48 * kib}),
      "MemTotal:           2048 kB\nMemFree:            1024 kB\nMemAvailable:       2000 kB\n"
      "SwapTotal:             0 kB\nHugePages_Free:        0\n");
  for_all([&] {
    const auto any = [] { return *rc::gen::inRange<std::int64_t>(0, 16 * mib); };
    const std::string view = meminfo_view(machine, {(4 * mib) + any(), any(), any()});
    RC_ASSERT(view.starts_with("MemTotal:           4096 kB"));
    RC_ASSERT(view.find('-') == std::string::npos);
  });
}

TEST(ResourceViews, OnlyItsOwnCpusAreListed) {
  EXPECT_EQ(
      cpuinfo_view("processor\t: 0\ncpu cores\t: 8\n\nprocessor\t: 1\ncpu cores\t: 8\n\n", {1}),
      "processor\t: 1\ncpu cores\t: 1\n\n");
  EXPECT_THAT(stat_view("cpu  9 9\ncpu0 9\ncpu1 9\nbtime 7\n", {1}, 300, 1000),
              testing::StartsWith(
                  "cpu  30 0 0 70 0 0 0 0 0 0\ncpu1 30 0 0 70 0 0 0 0 0 0\nintr 0\nbtime 7"));
  EXPECT_EQ(cpu_ranges({0, 1, 2, 5, 7, 8}), "0-2,5,7-8\n");
}

}  // namespace
}  // namespace paddock
