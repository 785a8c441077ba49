#include "net/websocket.h"

#include <openssl/sha.h>

#include <array>

#include "base/ids.h"
#include "base/loop.h"
#include "crypto/base64.h"

namespace paddock::websocket {
namespace {

constexpr unsigned binary = 2;
constexpr unsigned close = 8;
constexpr unsigned ping = 9;
constexpr unsigned pong = 10;
constexpr std::uint64_t max_short_length = 125;

void apply_mask(std::string& bytes, std::size_t from, const std::string& mask,
                std::uint64_t position) {
  if (mask.empty()) return;
  for (std::size_t i = from; i < bytes.size(); ++i)
    bytes[i] = static_cast<char>(bytes[i] ^ mask[position++ % 4]);
}

class WebSocket final : public Stream, public std::enable_shared_from_this<WebSocket> {
 public:
  WebSocket(std::shared_ptr<Stream> connection, Role role)
      : connection_(std::move(connection)), role_(role) {}

  // A frame's payload is handed on as it comes, so a long one takes no memory.
  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override {
    while (!ended_) {
      if (delivered_ < frame_.length && !buffer_.empty()) co_return deliver(into, limit);
      auto head = delivered_ == frame_.length ? take_head(buffer_) : std::nullopt;
      if (head) {
        CO_RETURN_IF_ERROR(co_await begin(std::move(*head)));
      } else {
        CO_RETURN_IF_ERROR(co_await read_more());
      }
    }
    co_return 0U;
  }

  Task<Result<>> write(std::string_view bytes) override {
    if (bytes.empty()) co_return Result<>();
    co_return co_await send(binary, bytes);
  }

  void finish() override { spawn(send_end(shared_from_this())); }
  void abort() override { connection_->abort(); }

 private:
  static Task<> send_end(std::shared_ptr<WebSocket> self) {
    std::ignore = co_await self->send(self->ended_ ? close : binary, "");
  }

  std::size_t deliver(std::string& into, std::size_t limit) {
    const auto count = std::min<std::uint64_t>({limit, buffer_.size(), frame_.length - delivered_});
    into.append(buffer_, 0, count);
    buffer_.erase(0, count);
    apply_mask(into, into.size() - count, frame_.mask, delivered_);
    delivered_ += count;
    return count;
  }

  Task<Result<>> read_more() {
    const auto count = co_await connection_->read(buffer_, chunk_bytes);
    if (count.value_or(0) > 0) co_return Result<>();
    co_return Error{Code::unavailable, "the connection closed", "Try again."};
  }

  Task<Result<>> begin(FrameHead head) {
    const bool controls = head.opcode >= close;
    if (head.mask.empty() == (role_ == Role::server) ||
        (controls && head.length > max_short_length)) {
      co_return Error{Code::invalid_argument, "the peer broke the WebSocket protocol", {}};
    }
    frame_ = std::move(head);
    delivered_ = 0;
    ended_ =
        frame_.opcode == close || (frame_.opcode == binary && frame_.last && frame_.length == 0);
    if (!controls) co_return Result<>();
    CO_RETURN_IF_ERROR(co_await fill(*connection_, buffer_, frame_.length));
    std::string payload;
    deliver(payload, max_short_length);
    if (frame_.opcode != ping) co_return Result<>();
    co_return co_await send(pong, payload);
  }

  Task<Result<>> send(unsigned opcode, std::string_view payload) {
    const FrameHead head{.opcode = opcode,
                         .length = payload.size(),
                         .mask = role_ == Role::client ? random_text(4) : ""};
    std::string frame = head_bytes(head).append(payload);
    apply_mask(frame, frame.size() - payload.size(), head.mask, 0);
    const auto permit = co_await writing_.acquire();
    co_return co_await connection_->write(frame);
  }

  std::shared_ptr<Stream> connection_;
  Role role_;
  std::string buffer_;
  FrameHead frame_;
  std::uint64_t delivered_ = 0;
  bool ended_ = false;
  Semaphore writing_;
};

}  // namespace

std::shared_ptr<Stream> over(std::shared_ptr<Stream> connection, Role role) {
  return std::make_shared<WebSocket>(std::move(connection), role);
}

std::vector<std::pair<std::string, std::string>> request_headers() {
  return {{"Connection", "Upgrade"},
          {"Upgrade", "websocket"},
          {"Sec-WebSocket-Version", "13"},
          {"Sec-WebSocket-Key", to_base64(random_text(16))}};
}

http::Headers response_headers(const http::Headers& request) {
  const std::string text = std::string(request.find("Sec-WebSocket-Key").value_or("")) +
                           "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  ::SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return {{{"Upgrade", "websocket"},
           {"Sec-WebSocket-Accept", to_base64(std::string(digest.begin(), digest.end()))}}};
}

std::string head_bytes(const FrameHead& head) {
  const bool is_long = head.length > UINT16_MAX;
  const std::uint64_t code =
      head.length <= max_short_length ? head.length : 126U + (is_long ? 1U : 0U);
  std::string bytes{static_cast<char>((head.last ? 128U : 0U) | head.opcode),
                    static_cast<char>((head.mask.empty() ? 0U : 128U) | code)};
  for (unsigned left = is_long ? 8 : 2; code > max_short_length && left > 0; --left)
    bytes += static_cast<char>(head.length >> (8 * (left - 1)));
  return bytes + head.mask;
}

std::optional<FrameHead> take_head(std::string& bytes) {
  if (bytes.size() < 2) return std::nullopt;
  const auto byte = [&](std::size_t at) -> unsigned {
    return static_cast<unsigned char>(bytes[at]);
  };
  const unsigned code = byte(1) & 127U;
  const std::size_t length_bytes = (code == 126 ? 2 : 0) + (code == 127 ? 8 : 0);
  const std::size_t mask_bytes = byte(1) >= 128 ? 4 : 0;
  if (bytes.size() < 2 + length_bytes + mask_bytes) return std::nullopt;
  FrameHead head{byte(0) & 15U, byte(0) >= 128, length_bytes == 0 ? code : 0,
                 bytes.substr(2 + length_bytes, mask_bytes)};
  for (std::size_t i = 0; i < length_bytes; ++i) head.length = (head.length << 8U) | byte(2 + i);
  bytes.erase(0, 2 + length_bytes + mask_bytes);
  return head;
}

}  // namespace paddock::websocket
