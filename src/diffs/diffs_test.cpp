
#include "base/files.h"
#include "diffs/merge.h"
#include "diffs/patch.h"
#include "os/process.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Merge, TakesTheOnlyChangeAndNeverLosesALine) {
  for_all([] {
    const auto text = [] { return text_from({"a\n", "b\n", "c\n", "d"}); };
    const std::string base = text();
    const std::string other = text();
    RC_ASSERT(merge_texts(base, base, other, "x")->text == other);
    RC_ASSERT(merge_texts(base, other, base, "x")->text == other);
    RC_ASSERT(merge_texts(base, other, other, "x")->text == other);
    const std::string merged =
        merge_texts(base, other + "ours\n" + text(), text() + "theirs\n" + other, "x")->text;
    RC_ASSERT(std::max(merged.find("ours\n"), merged.find("theirs\n")) != std::string::npos);
  });
}

TEST(Merge, KnowsWhatItHasMergedEvenIfTheNewLinesRepeatTheOld) {
  const auto numbers = [](int first, int last) {
    std::string lines;
    for (int number = first; number <= last; ++number) lines += std::to_string(number) + "\n";
    return lines;
  };
  const std::string base = numbers(1, 50);
  const std::string ours = "mine\n" + numbers(2, 50);
  const std::string theirs = numbers(1, 24) + "theirs\n" + numbers(26, 50) + numbers(1, 1201);
  EXPECT_FALSE(is_merged_already(base, ours, theirs));
  EXPECT_TRUE(is_merged_already(base, merge_texts(base, ours, theirs, "x")->text, theirs));
}

TEST(Merge, MarksOnlyWhereBothSidesDiffer) {
  const auto merged =
      merge_texts("1\n2\n3\n4\n5", "one\n2\n3\n4\nours", "1\n2\n4\ntheirs", "fork").value();
  EXPECT_TRUE(merged.conflicts);
  EXPECT_TRUE(has_conflict_marks(merged.text, "fork"));
  EXPECT_FALSE(has_conflict_marks(merged.text, "for"));
  EXPECT_EQ(merged.text, "one\n2\n4\n<<<<<<< local\nours\n=======\ntheirs\n>>>>>>> fork\n");
}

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

}  // namespace
}  // namespace paddock
