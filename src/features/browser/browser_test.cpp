
#include "features/browser/browser.h"

#include "support.h"

namespace paddock {
namespace {

TEST(BrowserCommand, GivesBackAnyWordsThatWereQuotedForAShell) {
  for_all([] {
    const auto any = [] {
      return text_from({"a", " ", "'", "\"", "\\", "$x", "\n", "#", ";", "é"});
    };
    const Strings words{"fill", any(), any()};
    const auto split = browser_arguments(" agent-browser\tfill " + shell_word(words[1]) + "  " +
                                         shell_word(words[2]));
    RC_ASSERT(split.value_or(Strings()) == words);
  });
}

TEST(BrowserCommand, ReadsDoubleQuotesAndBackslashesAsAShellDoes) {
  EXPECT_THAT(*browser_arguments(R"(eval "a\"b \d $x" c\ d #id "")"),
              ElementsAre("eval", R"(a"b \d $x)", "c d", "#id", ""));
  EXPECT_THAT(outcome(browser_arguments("agent-browser")), HasSubstr("empty"));
}

}  // namespace
}  // namespace paddock
