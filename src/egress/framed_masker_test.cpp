#include "egress/framed_masker.h"

#include "net/websocket.h"
#include "support.h"

namespace paddock {
namespace {

using Framing = FramedMasker::Framing;

const Strings masked_secrets{"abba"};

std::string grpc_message(const std::string& payload) {
  return std::string(3, '\0') + static_cast<char>(payload.size() >> 8U) +
         static_cast<char>(payload.size()) + payload;
}

// In fragments that end at `cuts`, with a ping after each but the last.
std::string websocket_message(const std::string& payload, const std::set<std::size_t>& cuts) {
  std::string bytes;
  std::size_t start = 0;
  for (const std::size_t cut : cuts) {
    if (cut > payload.size()) break;
    bytes += websocket::head_bytes({bytes.empty() ? 1U : 0U, false, cut - start}) +
             payload.substr(start, cut - start);
    bytes += websocket::head_bytes({9, true, 2}) + "ab";
    start = cut;
  }
  return bytes + websocket::head_bytes({bytes.empty() ? 1U : 0U, true, payload.size() - start}) +
         payload.substr(start);
}

TEST(FramedMasker, EachMessageComesOutMaskedAndWholeHoweverItIsCut) {
  for_all([] {
    const bool is_grpc = *rc::gen::arbitrary<bool>();
    FramedMasker masker(is_grpc ? Framing::grpc : Framing::websocket, masked_secrets);
    for (int messages = 0; messages < 3; ++messages) {
      const auto cuts =
          *rc::gen::container<std::set<std::size_t>>(3, rc::gen::inRange<std::size_t>(0, 400));
      const auto framed = [&](const std::string& text) {
        return is_grpc ? grpc_message(text) : websocket_message(text, cuts);
      };
      std::string payload = text_from({"a", "b", "abb", "c"});
      const std::string sent = framed(payload);
      std::string received;
      for (std::string_view rest = sent; !rest.empty();) {
        const auto piece = rest.substr(0, *rc::gen::inRange<std::size_t>(1, 9));
        received += masker.pass(piece).value();
        rest.remove_prefix(piece.size());
      }
      wire::mask(payload, masked_secrets);
      RC_ASSERT(received == framed(payload));
    }
  });
}

TEST(FramedMasker, WhatIsLateSaysNothingOfTheSecret) {
  for (const char* guess : {"x ab", "x ac", "x zz"})
    EXPECT_EQ(FramedMasker(Framing::none, masked_secrets).pass(guess).value(), "x ");
  EXPECT_EQ(FramedMasker(Framing::none, masked_secrets).pass("ab\n").value(), "ab\n");
}

TEST(FramedMasker, RefusesASecretAcrossAHead) {
  EXPECT_FALSE(FramedMasker(Framing::grpc, masked_secrets).pass(std::string(4, '\0') + "abba "));
}

TEST(FramedMasker, RefusesWhatIsCompressed) {
  EXPECT_FALSE(FramedMasker(Framing::grpc, masked_secrets).pass(std::string("\1\0\0\0\1x", 6)));
  EXPECT_FALSE(FramedMasker(Framing::websocket, masked_secrets).pass("\xc1\x01x"));
  EXPECT_EQ(FramedMasker(Framing::websocket, masked_secrets)
                .pass(std::string("\x88\x04") + "abba")
                .value(),
            "\x88\x04****");
}

}  // namespace
}  // namespace paddock
