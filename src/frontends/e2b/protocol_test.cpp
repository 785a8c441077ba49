#include <zlib.h>

#include "base/codecs.h"
#include "base/loop.h"
#include "frontends/e2b/connect_protocol.h"
#include "frontends/e2b/filters.h"
#include "frontends/e2b/gunzip.h"
#include "frontends/e2b/multipart.h"
#include "frontends/e2b/network.h"
#include "frontends/e2b/tokens.h"
#include "support.h"

namespace paddock::e2b {
namespace {

Source in_pieces(std::string text, std::size_t size) {
  return [text = std::move(text), size]() mutable {
    std::string piece = text.substr(0, size);
    text.erase(0, size);
    return
        [](std::string given) -> Task<Result<std::string>> { co_return given; }(std::move(piece));
  };
}

Task<Result<std::string>> all_of(Source source) {
  std::string all;
  while (true) {
    const auto piece = co_await source();
    if (!piece) co_return piece;
    if (piece->empty()) co_return all;
    all += *piece;
  }
}

template <class T>
T result_of(Task<T> task) {
  std::optional<T> result;
  run_loop([](Task<T> work, std::optional<T>& out) -> Task<> { out = co_await std::move(work); }(
                                                       std::move(task), result));
  return std::move(result).value();
}

// Each part's file name, and then its content.
Task<Result<Strings>> parts_of(std::string body, std::size_t piece_size) {
  MultipartReader reader(in_pieces(std::move(body), piece_size),
                         "multipart/form-data; Boundary=\"b\"");
  Strings found;
  while (true) {
    const auto part = co_await reader.next_part();
    if (!part) co_return part.error();
    if (!*part) co_return found;
    const auto content = co_await all_of([&] { return reader.read_some(); });
    if (!content) co_return content.error();
    found.insert(found.end(), {(*part)->filename, *content});
  }
}

std::string gzipped(std::string text) {
  z_stream stream{};
  ::deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY);
  std::string out(::deflateBound(&stream, text.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(out.data());
  stream.avail_out = out.size();
  EXPECT_EQ(::deflate(&stream, Z_FINISH), Z_STREAM_END);
  out.resize(stream.total_out);
  ::deflateEnd(&stream);
  return out;
}

TEST(E2bMultipart, PartsComeOutWholeHoweverTheBodyIsCutUpAndNeverFromAShortOne) {
  for_all([] {
    Strings expected;
    std::string body;
    for (int count = *rc::gen::inRange(0, 4); count > 0; --count) {
      const std::string name = text_from({"a", "/", " ", ";", "é", "name=x"});
      const std::string content = text_from({"\r\n", "\r\n-", "-c", "x", "\r", {"\0", 1}});
      body += "--b\r\nContent-Disposition: form-data; name=file; filename=\"";
      body.append(name).append("\"\r\n\r\n").append(content).append("\r\n");
      expected.insert(expected.end(), {name, content});
    }
    body += "--b--";
    const auto size = *rc::gen::inRange<std::size_t>(1, 200);
    RC_ASSERT(result_of(parts_of(body, size)).value_or(Strings{"?"}) == expected);
    body.resize(*rc::gen::inRange<std::size_t>(0, body.size()));
    RC_ASSERT(!result_of(parts_of(body, size)));
  });
}

TEST(E2bGunzip, JoinedFilesComeOutWholeAndAShortOneFails) {
  for_all([] {
    const std::string first = text_from({"a", "bc", std::string(9'000, 'd')});
    const std::string second = text_from({"e", "fg"});
    const auto size = *rc::gen::inRange<std::size_t>(20, 2'000);
    const auto read = [&](const std::string& body) {
      return result_of(all_of(gunzipped(in_pieces(body, size))));
    };
    const std::string packed = gzipped(first);
    RC_ASSERT(read(packed + gzipped(second)).value_or("?") == first + second);
    RC_ASSERT(!read(packed.substr(0, *rc::gen::inRange<std::size_t>(0, packed.size()))));
  });
}

TEST(E2bFrames, AMessageIsTakenOnceItIsWhole) {
  for_all([] {
    const json::value message{{"a", text_from({"x", "\"", std::string(300, 'y')})}};
    const std::string frame = frame_of(FrameKind::message, message);
    const auto cut = *rc::gen::inRange<std::size_t>(0, frame.size());
    std::string buffer = frame.substr(0, cut);
    RC_ASSERT(!take_frame(buffer).value());
    buffer += frame.substr(cut) + "rest";
    RC_ASSERT(to_text(take_frame(buffer).value().value()) == to_text(message));
    RC_ASSERT(buffer == "rest");
  });
  std::string huge("\0\xff\xff\xff\xff", 5);
  EXPECT_THAT(outcome(take_frame(huge)), HasSubstr("over 64 MiB"));
}

TEST(E2bFilters, MetadataIsDecodedTwiceAndTimesHaveZones) {
  EXPECT_EQ(parse_metadata_filter("a%2520b=c%2526d&e=").value(),
            (StringMap{{"a b", "c&d"}, {"e", ""}}));
  EXPECT_EQ(parse_time("1970-01-01T00:00:01.5Z").value(), 1'500);
  EXPECT_EQ(parse_time("1970-01-01T02:00:00.123456+01:00").value(), 3'600'123);
  for (const char* text : {"", "1970-01-01", "1970-01-01T00:00:00", "1970-01-01T00:00:00Zx"})
    EXPECT_THAT(outcome(parse_time(text)), HasSubstr("is not a time"));
}

TEST(E2bNetwork, SettingsReadBackAsTheyWereGiven) {
  for_all([] {
    const auto some_rules = [] {
      return *rc::gen::container<Strings>(
          2, rc::gen::element<std::string>("0.0.0.0/0", "a.test", "192.0.2.0/24"));
    };
    const json::value headers{{"A", text_from({"x", "${e2b.secrets.b}", "$"})}};
    const json::value rule{{"transform", {{"headers", headers}}}};
    const json::object network{{"allowOut", encode(some_rules())},
                               {"denyOut", encode(some_rules())},
                               {"rules", {{"a.test", json::array(1, rule)}}}};
    const bool internet = *rc::gen::arbitrary<bool>();
    const Egress egress = egress_from(network, internet).value();
    RC_ASSERT(denies_internet(egress.restriction) == !internet);
    RC_ASSERT(to_text(network_of(egress)) == to_text(network));
  });
}

TEST(E2bSignatures, EveryPartChangesIt) {
  const std::string signature = signature_of({"a", "read", "user"}, "token");
  EXPECT_EQ(signature, "v1_T/XAVfj5I+0plvAXVNjlomTObAIze666YtC45Fe9NFY");
  for (const SignedPath& other :
       {SignedPath{"b", "read", "user"}, SignedPath{"a", "write", "user"},
        SignedPath{"a", "read", "root"}, SignedPath{"a", "read", "user", "1"}})
    EXPECT_NE(signature_of(other, "token"), signature);
}

}  // namespace
}  // namespace paddock::e2b
