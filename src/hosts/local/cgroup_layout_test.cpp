
#include "hosts/local/cgroup_layout.h"

#include "support.h"

namespace paddock {
namespace {

TEST(Cgroups, AreFoundUnderV2AndUnderHybridV1) {
  const auto v2 =
      locate_cgroup("31 22 0:27 / /sys/fs/cgroup rw shared:9 - cgroup2 cgroup2 rw,nsdelegate\n",
                    "0::/system.slice/a:b.scope\n");
  EXPECT_THAT(v2->distinct_folders(), ElementsAre("/sys/fs/cgroup/system.slice/a:b.scope"));
  EXPECT_EQ(cgroup_controls(*v2, {.cpu_millis = 1500})[1].value, "150000");

  const auto v1 = locate_cgroup(
      "1 0 0:1 / /c/unified rw - cgroup2 cgroup2 rw\n1 0 0:1 / /c/set rw - cgroup cgroup "
      "rw,cpuset\n"
      "1 0 0:1 / /c/cpu rw - cgroup cgroup rw,cpu,cpuacct\n1 0 0:1 /box /c/mem rw - cgroup cgroup "
      "rw,memory\n"
      "1 0 0:1 / /c/rest rw - cgroup cgroup rw,pids,freezer\n",
      "4:cpuset:/x\n3:cpu,cpuacct:/\n2:memory:/box/in\n1:pids,freezer:/p\n0::/\n");
  EXPECT_FALSE(v1->unified);
  EXPECT_THAT(v1->distinct_folders(), ElementsAre("/c/cpu", "/c/rest/p", "/c/mem/in"));
  EXPECT_FALSE(locate_cgroup("", ""));
}

TEST(Cgroups, PagesThatProcessesShareCountOnce) {
  EXPECT_EQ(least_memory_of({{1, 100, 100}, {2, 50, 50}}), 150);
  EXPECT_EQ(least_memory_of({{1, 100, 50}, {2, 100, 50}}), 100);
  EXPECT_EQ(least_memory_of({{1, 100, 1}}), 100);
}

}  // namespace
}  // namespace paddock
