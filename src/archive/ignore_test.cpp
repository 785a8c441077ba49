
#include "archive/ignore.h"

#include "archive/git_index.h"
#include "support.h"

namespace paddock {
namespace {

TEST(GitIndex, FindsTheFirstNameWhateverFollowsIt) {
  for_all([] {
    using namespace std::string_literals;
    const bool compressed = *rc::gen::arbitrary<bool>();
    const std::string start = (compressed ? "DIRC\0\0\0\4"s : "DIRC\0\0\0\2"s) +
                              "\xff\xff\xff\xff" + std::string(compressed ? 63 : 62, '\0');
    TrackedFiles tracked;
    tracked.add("sub/",
                start + "dist/a\0"s + text_from({"\0"s, "\xff", std::string(30, '\x81'), "name"}));
    RC_ASSERT(tracked.holds("sub/dist") + tracked.holds("sub/dist/a") + tracked.holds("sub/di") ==
              2);
  });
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

}  // namespace
}  // namespace paddock
