#include "access/file_response.h"
#include "access/identity.h"
#include "access/share_address.h"
#include "base/passwd.h"
#include "gateway/front_door.h"
#include "net/websocket.h"
#include "support.h"

namespace paddock {
namespace {

TEST(FileResponse, ARangeNeverLeavesTheFile) {
  for_all([] {
    const std::int64_t size = *rc::gen::inRange(0, 30);
    const auto number = [] {
      return *rc::gen::element<std::string>("", "0", "1", "29", "-1", "9223372036854775807",
                                            "1,2-3", "x");
    };
    const auto part = file_response("a", size, "bytes=" + number() + "-" + number());
    RC_ASSERT(std::min(part.offset, part.length) >= 0);
    RC_ASSERT(part.offset + part.length <= size);
    RC_ASSERT((part.status == 416) == (part.status != 200 && part.length == 0));
  });
}

TEST(FileResponse, ANameStaysText) {
  const auto headers = file_response("a\r\nb\".svg", 0, "").headers;
  EXPECT_EQ(headers.find("Content-Disposition"), "inline; filename*=UTF-8''a%0D%0Ab%22.svg");
  EXPECT_THAT(std::string(headers.find("Content-Security-Policy").value_or("")),
              HasSubstr("sandbox"));
}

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

TEST(FrontDoor, TakesOnlyATrustedProxysWord) {
  const http::Headers headers{
      {{"Host", "Own.test:80"}, {"X-Forwarded-Host", "told.test"}, {"X-Forwarded-Proto", "https"}}};
  const std::vector trusted{IpRange::parse("10.0.0.0/8").value_or(IpRange{})};
  EXPECT_EQ(forwarded_of(headers, IpAddress::parse("10.1.1.1"), false, trusted).origin.text(),
            "https://told.test");
  EXPECT_EQ(forwarded_of(headers, IpAddress::parse("192.0.2.1"), false, trusted).origin.text(),
            "http://own.test:80");
}

TEST(WebSocket, AFrameHeadIsReadBackOnceItIsWhole) {
  for_all([] {
    const websocket::FrameHead head{
        *rc::gen::inRange(0U, 16U), *rc::gen::arbitrary<bool>(),
        *rc::gen::arbitrary<std::uint64_t>() >> *rc::gen::inRange(0U, 64U),
        *rc::gen::element<std::string>("", "mask")};
    std::string bytes = websocket::head_bytes(head);
    std::string cut = bytes.substr(0, bytes.size() - 1);
    RC_ASSERT(!websocket::take_head(cut));
    const bool same = websocket::take_head(bytes) == head && bytes.empty();
    RC_ASSERT(same);
  });
}

TEST(Account, IsFoundAmongAnyOtherLines) {
  for_all([] {
    const std::string noise = text_from({":", "\n", "1", "x", ","}) + "\n";
    const auto account =
        find_account("dev", noise + "dev::1000:100::/home/dev:\n", noise + "sudo:x:27:a,dev\n");
    RC_ASSERT(account.value_or(Account{}).groups == (std::vector<gid_t>{100, 27}));
  });
}

Task<> let_keys_age(std::string database) {
  const auto store = Store::open(database);
  std::int64_t now = 1'000'000;
  Keyring keyring(**store, "the vault's key");
  Identity identity(keyring, "https://issuer.test", [&] { return now; });
  std::vector<std::size_t> published;
  for (const Milliseconds step : {0h, 29 * 24h, 2 * 24h, 1h, 1h}) {
    now += step.count();
    published.push_back((co_await identity.key_set())->at("keys").as_array().size());
  }
  EXPECT_THAT(published, ElementsAre(1, 1, 2, 2, 1));
}

TEST(Identity, RotatesByItselfAndPublishesAKeyWhileItsTokensLive) {
  const TempDir dir;
  run_loop(let_keys_age(dir / "db"));
}

}  // namespace
}  // namespace paddock
