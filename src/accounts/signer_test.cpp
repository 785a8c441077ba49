
#include "accounts/signer.h"

#include "support.h"

namespace paddock {
namespace {

TEST(Signer, RefusesAnyEditAnotherPurposeAndALateUse) {
  const Signer signer("key");
  const std::string token = signer.sign("call", {{"path", "/a"}}, 1000);
  EXPECT_EQ(outcome(signer.verify("call", token, 999)), "ok");
  EXPECT_THAT(outcome(signer.verify("call", token, 1000)), HasSubstr("expired"));
  EXPECT_FALSE(signer.verify("link", token, 0));
  EXPECT_FALSE(Signer("other").verify("call", token, 0));
  for_all([&] {
    std::string edited = token;
    edited[*rc::gen::inRange<std::size_t>(0, token.size())] = *rc::gen::arbitrary<char>();
    RC_ASSERT(signer.verify("call", edited, 0).has_value() == (edited == token));
  });
}

}  // namespace
}  // namespace paddock
