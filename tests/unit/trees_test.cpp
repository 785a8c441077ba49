#include "base/process.h"
#include "diffs/patch.h"
#include "hosts/local/criu_messages.h"
#include "sandboxes/idleness.h"
#include "support.h"
#include "trees/ignore.h"

namespace paddock {
namespace {

using namespace std::string_literals;

TEST(Patch, GitTurnsTheOldTextIntoTheNew) {
  const TempDir dir;
  for_all([&] {
    const auto before = text_from({"a\n", "a\n", "a\n", "b\n", "\n", "c", "-- \r\n"});
    auto after = before;
    for (int edit = *rc::gen::inRange(1, 4); edit > 0; --edit) {
      after.replace(*rc::gen::inRange<std::size_t>(0, after.size() + 1), *rc::gen::inRange(0, 6),
                    "x\n");
    }
    const auto patch =
        git_patch(
            {{"f"}, FileVersion{"100644", Bytes{before}}, FileVersion{"100644", Bytes{after}}})
            .value();
    RC_ASSERT(replace_file(dir / "f", before, 0644) && replace_file(dir / "patch", patch, 0644));
    RC_ASSERT(outcome(run_command({.argv = {"git", "-C", dir / "", "apply", "patch"}}, 60s)) ==
              "ok");
    RC_ASSERT(*read_file(dir / "f") == after);
  });
}

TEST(Patch, IsShortestWithThreeLinesOfContext) {
  EXPECT_EQ(unified_hunks("1\n2\n3\n4\n5\n6\n7\n8\n9\n", "1\n2\n3\n4\nx\n6\n7\n8\n9\n").value(),
            "@@ -2,7 +2,7 @@\n 2\n 3\n 4\n-5\n+x\n 6\n 7\n 8\n");
}

TEST(Patch, KeepsWhatIsUnchangedBesideThousandsOfNewLines) {
  std::string after = "1\n2\n3\n4\n5\n";
  for (int line = 0; line < 5000; ++line) after += "a\n";
  EXPECT_THAT(unified_hunks("1\n2\n3\n4\n5\n", after).value(),
              testing::StartsWith("@@ -3,3 +3,5003 @@\n 3\n 4\n 5\n+a\n"));
}

TEST(Ignore, TheLastRuleOfTheDeepestFileDecides) {
  IgnoreRules rules;
  rules.add("", "*.o\n/top\na/**/z\nout/\n");
  const auto count = rules.size();
  rules.add("sub/", "!keep.o\n");
  EXPECT_TRUE(rules.ignores("sub/x.o", false));
  EXPECT_FALSE(rules.ignores("sub/keep.o", false) || rules.ignores("sub/top", false) ||
               rules.ignores("sub/out", false));
  rules.truncate(count);
  EXPECT_TRUE(rules.ignores("top", false) && rules.ignores("a/z", false) &&
              rules.ignores("a/z/b/z", false));
  EXPECT_FALSE(rules.ignores("b/a/z", false));
}

TEST(Ignore, AnyRuleIsUndoneByItsNegation) {
  for_all([] {
    const auto rule = "*" + text_from({"a", "*", "**", "/", "?", "[", "]", "\\"});
    const auto path = "a" + text_from({"a", "/a", "/b"});
    IgnoreRules rules;
    rules.add("", rule + "\n!" + rule);
    RC_ASSERT(!rules.ignores(path, true));
  });
}

TEST(CriuMessages, AreReadAndNeverReadPastTheirEnd) {
  const auto notice = parse_criu_reply("\x08\x06\x10\x01\x2a\x07\x0a\x02up\x10\xac\x02"s);
  EXPECT_EQ(std::tie(notice->success, notice->hook, notice->pid), std::tuple(true, "up", 300));
  for_all([] {
    const auto bytes = text_from({"\x08\x06", "*", "\x0a", "\x02", "\xff", "\x10"});
    const auto reply = parse_criu_reply(bytes);
    RC_ASSERT(bytes.find(reply.value_or(CriuReply{}).hook) != std::string::npos);
  });
}

TEST(CriuMessages, TheLogGivesTheCauseAndTheProcess) {
  const auto failure = read_criu_log(
      "Warn  (criu/a.c:1): noise 7\nError (criu/b.c:2): Can't dump file 3\n"
      "Error (criu/c.c:3): Dump files (pid: 4242) failed with -1\nError (criu/d.c:4): Dumping "
      "FAILED.\n");
  EXPECT_EQ(failure.reason, "Can't dump file 3");
  EXPECT_EQ(failure.numbers.front(), 4242);
}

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
