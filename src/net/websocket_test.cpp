
#include "net/websocket.h"

#include "support.h"

namespace paddock {
namespace {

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

}  // namespace
}  // namespace paddock
