
#include "os/process.h"

#include "base/files.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Spawn, NeverStartsTheProgramWhenSetupFails) {
  const TempDir dir;
  const Command touch{.argv = {"touch", dir / "started"},
                      .setup = {step::Write{dir / "missing", "x"}}};
  EXPECT_THAT(outcome(run_command(touch, 60s)), HasSubstr(dir / "missing"));
  EXPECT_FALSE(exists(dir / "started"));
}

TEST(Spawn, ReportsAFailureWithItsOutputAndKillsAtTheLimit) {
  EXPECT_THAT(outcome(run_command({.argv = {"sh", "-c", "echo why >&2; exit 3"}}, 60s)),
              HasSubstr("status 3: why"));
  EXPECT_THAT(outcome(run_command({.argv = {"sleep", "600"}}, 1ms)), HasSubstr("in time"));
}

}  // namespace
}  // namespace paddock
