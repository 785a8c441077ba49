#include "features/oauth/redirects.h"

#include "support.h"

namespace paddock {
namespace {

TEST(Redirects, OnlyALoopbackPortMayDiffer) {
  EXPECT_TRUE(redirect_matches("http://127.0.0.1/cb?a=1", "http://127.0.0.1:5000/cb?a=1"));
  EXPECT_TRUE(redirect_matches("http://localhost:1", "http://localhost:2/"));
  EXPECT_TRUE(redirect_matches("http://[::1]:1/cb", "http://[::1]:2/cb"));
  for (const char* other :
       {"http://localhost:1/cb", "http://127.0.0.1:1/cb/", "http://127.0.0.1:1/cb?x",
        "http://127.0.0.1:1/cb#x", "http://127.0.0.1:1@example.com/cb",
        "http://127.0.0.1.example.com/cb", "https://127.0.0.1:1/cb"})
    EXPECT_FALSE(redirect_matches("http://127.0.0.1:1/cb", other)) << other;
  EXPECT_FALSE(redirect_matches("https://example.com/cb", "https://example.com:444/cb"));
}

TEST(Redirects, NoneRunsInTheBrowserOrTravelsInTheClear) {
  for (const char* good :
       {"https://example.com/cb", "http://localhost:9/cb", "cursor://a.b/cb", "com.example:/cb"})
    EXPECT_TRUE(check_redirect_uri(good)) << good;
  for (const char* bad :
       {"JavaScript:alert(1)", " javascript:1", "java\tscript:1", "data:text/html,x", "/cb",
        "http://example.com/cb", "https://a@example.com/", "https://example.com/#x", "https:cb"})
    EXPECT_FALSE(check_redirect_uri(bad)) << bad;
}

TEST(Redirects, AMatchNeverLeadsToAnotherHost) {
  for_all([] {
    const std::string asked = "http://" + text_from({"127.0.0.1", "example.com", ":", "8", "@", "/",
                                                     "cb", "\\", "#", "?"});
    if (!redirect_matches("http://127.0.0.1/", asked)) return;
    RC_ASSERT(Origin::parse(asked).value_or(Origin{"http", {"127.0.0.1"}}).authority.host ==
              "127.0.0.1");
    RC_ASSERT(asked.find_first_of("@\\#?e") == std::string::npos);
  });
}

}  // namespace
}  // namespace paddock
