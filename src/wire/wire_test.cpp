#include <sys/socket.h>

#include <csignal>

#include "base/descriptor.h"
#include "support.h"
#include "wire/file_protocol.h"
#include "wire/rpc.h"

namespace paddock::wire {
namespace {

std::pair<std::shared_ptr<Stream>, std::shared_ptr<Stream>> connected_pair() {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  std::array<int, 2> ends{};
  EXPECT_EQ(::socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  return {std::make_shared<Descriptor>(Fd(ends[0])), std::make_shared<Descriptor>(Fd(ends[1]))};
}

std::string bytes_of(const std::vector<Frame>& frames) {
  std::string bytes;
  for (const auto& frame : frames) append_frame(bytes, frame);
  return bytes;
}

TEST(Frames, RoundTripAndWaitForTheirEnd) {
  for_all([](std::uint32_t channel, const std::string& data) {
    const Frame frame{.type = FrameType::data, .channel = channel, .data = data};
    const std::string bytes = bytes_of({frame});
    std::string_view part =
        std::string_view(bytes).substr(0, *rc::gen::inRange<std::size_t>(0, bytes.size()));
    RC_ASSERT(!take_frame(part)->has_value());
    std::string_view whole = bytes;
    RC_ASSERT(*take_frame(whole) == frame && whole.empty());
  });
}

// Holds a channel open, and never reads it.
Task<> ignore(std::shared_ptr<Channel> channel) {
  AsyncCondition closed;
  channel->on_close([&] { closed.notify(); });
  co_await closed.wait_until([&] { return channel->closed(); });
  channel->on_close(nullptr);
}

Task<> feed_mux(std::string bytes, std::string& reason) {
  const auto ends = connected_pair();
  const auto mux = Mux::start(ends.first, {.side = Mux::Side::accepted, .serve = &ignore});
  std::ignore = co_await ends.second->write(bytes);
  ends.second->finish();
  reason = (co_await mux->ended()).cause;
}

std::string why_it_ends(std::string bytes) {
  std::string reason;
  run_loop(feed_mux(std::move(bytes), reason));
  return reason;
}

TEST(Mux, EndsWhenThePeerBreaksARule) {
  const std::string full(max_frame_data, 'x');
  const Frame open{FrameType::open, 1};
  const Frame data{.type = FrameType::data, .channel = 1, .data = full};
  EXPECT_THAT(why_it_ends(bytes_of({open, data, data, data, data})),
              HasSubstr("closed the connection"));
  EXPECT_THAT(why_it_ends(bytes_of({open, data, data, data, data, data})), HasSubstr("window"));
  EXPECT_THAT(why_it_ends(bytes_of({open, {FrameType::credit, 1, 1}})), HasSubstr("credit"));
  EXPECT_THAT(why_it_ends(bytes_of({open, {FrameType::finish, 1}, data})),
              HasSubstr("after its end"));
  EXPECT_THAT(why_it_ends(bytes_of({open, open})), HasSubstr("twice"));
  EXPECT_THAT(why_it_ends(bytes_of({{FrameType::open, 2}})), HasSubstr("id of ours"));
}

TEST(Mux, SurvivesAnyFrames) {
  for_all([](const std::vector<std::array<std::uint8_t, 3>>& seeds) {
    std::string bytes;
    for (const auto& [type, channel, number] : seeds) {
      append_frame(bytes,
                   {static_cast<FrameType>(1 + (type % 5)), 1 + (2U * (channel % 8)), number % 2U});
    }
    RC_ASSERT(!why_it_ends(bytes).empty());
  });
}

Task<Result<ReadFile::Reply>> slow_or_large(ReadFile request, Incoming& call) {
  if (request.path == "never") co_await ignore(call.channel);
  if (request.path == "missing") co_return Error{Code::not_found, "no such file", "Look again."};
  co_await call.emit({"progress", {"half"}});
  co_return ReadFile::Reply{.content = {std::string(request.max_bytes, '\xff')}};
}

Task<> note_event(std::string& seen, Event event) {
  seen += event.bytes.data;
  co_return;
}

Task<> make_calls() {
  Service service(kib);
  service.on<ReadFile>(&slow_or_large);
  const auto ends = connected_pair();
  const auto server = Mux::start(ends.first, {.side = Mux::Side::accepted,
                                              .serve = std::bind_front(&Service::serve, &service)});
  const auto client = Mux::start(ends.second, {});

  std::string events;
  const auto large = co_await call(client->open(), ReadFile{.max_bytes = 3 * mib},
                                   {.on_event = std::bind_front(&note_event, std::ref(events))});
  EXPECT_TRUE(large && large->content.data == std::string(3 * mib, '\xff'));
  EXPECT_EQ(events, "half");

  const auto ask = [&](ReadFile request, CallOptions options = {}) {
    return call(client->open(), std::move(request), std::move(options));
  };
  const std::stop_source stopped;
  stopped.request_stop();
  const std::vector<std::string> failures{
      outcome(co_await ask({.path = "missing"})),
      outcome(co_await ask({.path = "never"}, {.deadline = after(1ms)})),
      outcome(co_await ask({.path = "never"}, {.stop = stopped.get_token()})),
      outcome(co_await ask({.path = std::string(mib, 'x')})),
      outcome(co_await ask({.max_bytes = 2 * kib}, {.max_reply_bytes = kib})),
      outcome(co_await call(client->open(), Quiesce{}))};
  EXPECT_THAT(failures,
              ElementsAre("no such file. Look again.", HasSubstr("in time"), HasSubstr("cancelled"),
                          HasSubstr("oversized"), HasSubstr("oversized"), HasSubstr("no method")));
  client->close({});
  co_await server->ended();
}

TEST(Calls, CarryBytesEventsAndFailures) { run_loop(make_calls()); }

}  // namespace
}  // namespace paddock::wire
