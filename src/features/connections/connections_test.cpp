
#include "crypto/base64.h"
#include "features/connections/logins.h"
#include "features/connections/parameter_headers.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Challenge, AParameterIsNotFoundInsideAnother) {
  for_all([] {
    const std::string other = text_from({"scope=", "x", " ", ",", "="});
    RC_ASSERT(challenge_parameter(R"(Bearer error=")" + other + R"(", my_scope=no, Scope="a b")",
                                  "scope") == "a b");
  });
}

TEST(ParameterHeader, AnyTextBecomesOnePlainLine) {
  for_all([] {
    const std::string text = text_from({"a", " ", "\r\n", "é", "=?base64?", "?="});
    const std::string value = header_value(text);
    RC_ASSERT(std::ranges::all_of(value, [](char c) { return c >= ' ' && c <= '~'; }));
    RC_SUCCEED_IF(value == text);
    RC_ASSERT(from_base64(value.substr(9, value.size() - 11)).value_or("?") == text);
  });
}

TEST(Connection, EveryEntryOfTheCatalogueIsValid) {
  for (const auto& entry : connection_catalogue()) {
    const auto config = completed({.name = std::string(entry.key())});
    ASSERT_EQ(outcome(config), "ok");
    EXPECT_FALSE(is_custom(*config));
  }
}

}  // namespace
}  // namespace paddock
