
#include "features/shares/shares.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Shares, ARedirectIsLeftAloneOrPointedAtTheShare) {
  const Origin share{"https", {"label.test", std::nullopt}};
  EXPECT_EQ(keep_inside("//[::1]:80?a", share, 80, "box"), "https://label.test?a");
  EXPECT_EQ(keep_inside("/to?http://localhost", share, 80, "box"), "/to?http://localhost");
  for_all([&] {
    const std::string location =
        text_from({"http:", "//", "localhost", ":80", "@", "/", "evil.test", "box"});
    const std::string kept = keep_inside(location, share, 80, "box");
    const bool as_promised =
        kept == location || kept == share.text() || kept.starts_with(share.text() + "/");
    RC_ASSERT(as_promised);
  });
}

TEST(Shares, OurCookieNeverRemains) {
  for_all([] {
    std::string header = text_from({"; ", ";", "ours=secret;", "yours=1;", " "});
    take_cookie(header, "ours");
    RC_ASSERT(header.find("secret") == std::string::npos);
  });
}

}  // namespace
}  // namespace paddock
