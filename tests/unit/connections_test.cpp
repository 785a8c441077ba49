#include "accounts/quota.h"
#include "connections/logins.h"
#include "connections/parameter_headers.h"
#include "crypto/base64.h"
#include "net/event_stream.h"
#include "support.h"

namespace paddock {
namespace {

TEST(EventStream, GivesTheSameEventsHoweverItIsCut) {
  for_all([] {
    const std::string text =
        text_from({"data:", "event: ", "id:", ":", " ", "a", "\n", "\r", "\r\n"});
    EventStream whole(mib);
    EventStream pieces(mib);
    RC_ASSERT(whole.feed(text).has_value());
    for (const char c : text) RC_ASSERT(pieces.feed({&c, 1}).has_value());
    RC_ASSERT(whole.events == pieces.events);
  });
}

TEST(EventStream, JoinsLinesAndBoundsAnEvent) {
  EventStream stream(20);
  EXPECT_EQ(outcome(stream.feed(": hi\r\nid: 7\r\ndata:\r\n\r\nevent: e\ndata: a\ndata:b\n\n")),
            "ok");
  EXPECT_THAT(stream.events, ElementsAre(EventStream::Event{"e", "a\nb"}));
  EXPECT_EQ(stream.last_id, "7");
  EXPECT_THAT(outcome(stream.feed(std::string(21, 'x'))), HasSubstr("over"));
}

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

TEST(Quota, AdmitsExactlyWhatFits) {
  for_all([] {
    const auto any = [] { return *rc::gen::inRange<std::int64_t>(0, 5); };
    const Quota quota{any(), any(), any()};
    const Holdings held{any(), any(), any()};
    // A wake adds nothing to the total or the disk, so those cannot refuse it.
    RC_ASSERT(quota.admit(held, {1, 0, 0}, "").has_value() == (held.running < quota.running));
    RC_ASSERT(quota.admit(held, {1, 1, 1}, "").has_value() ==
              (held.running < quota.running && held.total < quota.total &&
               held.disk_bytes < quota.disk_bytes));
  });
}

TEST(Connection, EveryEntryOfTheCatalogueIsValid) {
  for (const auto& entry : connection_catalogue()) {
    const auto config = completed({.name = std::string(entry.key())});
    ASSERT_EQ(outcome(config), "ok");
    EXPECT_FALSE(config->is_custom());
  }
}

}  // namespace
}  // namespace paddock
