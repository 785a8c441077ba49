
#include "net/event_stream.h"

#include "base/units.h"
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

}  // namespace
}  // namespace paddock
