#pragma once

#include <deque>

#include "base/result.h"
#include "wire/masker.h"

namespace paddock {

// Masks secrets in what a server sends, without changing any length. A plain masker holds back an
// end that could begin a secret. This one knows where a message ends, so its receiver never waits
// for the next. Pure, and the input may be hostile.
class FramedMasker {
 public:
  enum class Framing : std::uint8_t {
    none,
    grpc,  // Each message follows a flag and a length. gRPC-Web and Connect have the same.
    websocket,
  };

  FramedMasker(Framing framing, std::vector<std::string> secrets)
      : framing_(framing),
        secrets_(secrets),
        masker_(std::move(secrets), wire::Masker::Holding::last_word) {}

  // Fails if a secret could hide in it, as in a compressed message.
  Result<std::string> pass(std::string_view bytes);
  std::string finish();

 private:
  // A frame whose payload may still be held back in part.
  struct Frame {
    std::string head;
    std::uint64_t unsent = 0;
  };

  Result<bool> take_grpc_head();
  Result<bool> take_websocket_head();
  void begin_frame(std::string head, std::uint64_t length, bool ends_message);
  std::string release();
  bool spells_a_secret(std::string_view out);

  Framing framing_;
  std::vector<std::string> secrets_;
  wire::Masker masker_;
  std::string unread_;
  std::string last_sent_;
  std::uint64_t expected_ = 0;  // Of the latest frame's payload.
  bool ends_message_ = false;
  std::deque<Frame> frames_;
  std::string masked_;  // The payloads of those, as far as they may be sent.
};

}  // namespace paddock
