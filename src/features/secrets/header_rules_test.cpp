#include "features/secrets/header_rules.h"

#include "support.h"

namespace paddock {
namespace {

TEST(HeaderRules, ARuleForTheNameItselfWinsOverOneWithAStar) {
  const std::vector<HeaderRule> rules{{"a.b.test", {{"X", "own"}}},
                                      {"*.b.test", {{"X", "star"}, {"Y", "star"}}}};
  EXPECT_EQ(headers_for(rules, {"a.b.test", 443}), (StringMap{{"X", "own"}, {"Y", "star"}}));
  EXPECT_EQ(headers_for(rules, {"c.b.test", 443}), (StringMap{{"X", "star"}, {"Y", "star"}}));
  EXPECT_FALSE(headers_for(rules, {"ab.test", 443}));
}

TEST(HeaderRules, NoRuleBreaksARequestApart) {
  EXPECT_EQ(outcome(check_header("X-Key", "a\tb é")), "ok");
  for (const char* name : {"", "a b", "a:", "HOST", "Content-Length"})
    EXPECT_THAT(outcome(check_header(name, "")), HasSubstr("cannot set"));
  EXPECT_THAT(outcome(check_header("X", "a\r\nB: c")), HasSubstr("control character"));
}

TEST(HeaderRules, ASecretsValueStaysText) {
  for_all([] {
    const std::string around = text_from({"x", "}", "$ ", "{", "secret:"});
    const std::string value = text_from({"${secret:A}", "}", "y"});
    const std::string text = around + "${secret:A}" + around;
    RC_ASSERT(secrets_named_in(text) == Strings{"A"});
    RC_ASSERT(with_secrets(text, {{"A", value}}) == around + value + around);
  });
}

}  // namespace
}  // namespace paddock
