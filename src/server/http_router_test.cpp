
#include "server/http_router.h"

#include "support.h"

namespace paddock {
namespace {

TEST(HttpRouter, TakesOnlyATrustedProxysWord) {
  const http::Headers headers{
      {{"Host", "Own.test:80"}, {"X-Forwarded-Host", "told.test"}, {"X-Forwarded-Proto", "https"}}};
  const std::vector trusted{IpRange::parse("10.0.0.0/8").value_or(IpRange{})};
  EXPECT_EQ(forwarded_of(headers, IpAddress::parse("10.1.1.1"), false, trusted).origin.text(),
            "https://told.test");
  EXPECT_EQ(forwarded_of(headers, IpAddress::parse("192.0.2.1"), false, trusted).origin.text(),
            "http://own.test:80");
}

}  // namespace
}  // namespace paddock
