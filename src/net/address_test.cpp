
#include "net/url.h"
#include "support.h"

namespace paddock {
namespace {

TEST(Addresses, RoundTripAndLieInTheirOwnRanges) {
  for_all([](const std::array<std::uint8_t, 16>& bytes, bool v4, std::uint16_t port) {
    const IpAddress address = v4 ? IpAddress::v4(bytes.data()) : IpAddress{bytes};
    const auto place = HostPort::parse(HostPort{address.text(), port}.text());
    RC_ASSERT(IpAddress::parse(place->host).value() == address && place->port == port);
    RC_ASSERT(IpRange::parse(address.text() + "/" + std::to_string(port % 33))->contains(address));
  });
}

TEST(Addresses, AHostWithColonsMustBeAnAddress) {
  for (const char* text : {"https://[::1]:8080/a", "a:b:c", "[a:b]:80", "a]b:80", "[[::1]"})
    EXPECT_FALSE(HostPort::parse(text)) << text;
  for (const char* text : {"::1", "[::1]:80", "fc00::/7", "[fc00::/7]:80"})
    EXPECT_TRUE(HostPort::parse(text)) << text;
}

TEST(Targets, CarryAnyTextUnchanged) {
  for_all([] {
    const auto text = [] {
      return "x" + text_from({"a", " ", "+", "%", "/", "?", "&", "=", "#", "é", "\r\n", ".."});
    };
    const Target target{{text(), text()}, {{text(), text()}}};
    RC_ASSERT(*Target::parse(target.text()) == target);
  });
}

TEST(Url, WhateverIsTakenMakesOneRequestLine) {
  for_all([] {
    const auto url =
        Url::parse("https://example.com/a/")
            .value()
            .resolve(text_from({"/", "..", "a", " ", "\r\n", "%", "?", "#", "é", "@", ":", "["}));
    if (!url) return;
    RC_ASSERT(url->target.starts_with('/') &&
              url->text().find_first_of(" \r\n#") == std::string::npos);
    RC_ASSERT(Url::parse(url->text()).value().text() == url->text());
  });
}

}  // namespace
}  // namespace paddock
