#include "egress/framed_masker.h"

#include <utility>

#include "net/websocket.h"

namespace paddock {
namespace {

constexpr std::size_t max_held_frames = 65'536;

Error unmaskable() {
  return {Code::unavailable,
          "its answer is compressed or malformed, so a secret could not be kept out of it",
          {}};
}

}  // namespace

void FramedMasker::begin_frame(std::string head, std::uint64_t length, bool ends_message) {
  frames_.push_back({std::move(head), length});
  expected_ = length;
  ends_message_ = ends_message;
}

Result<bool> FramedMasker::take_grpc_head() {
  constexpr std::size_t head_bytes = 5;
  if (unread_.size() < head_bytes) return false;
  if ((static_cast<unsigned char>(unread_[0]) & 1U) != 0) return unmaskable();
  std::uint64_t length = 0;
  for (const char byte : unread_.substr(1, 4))
    length = (length << 8U) | static_cast<unsigned char>(byte);
  begin_frame(unread_.substr(0, head_bytes), length, true);
  unread_.erase(0, head_bytes);
  return true;
}

Result<bool> FramedMasker::take_websocket_head() {
  constexpr std::size_t longest_head = 14;
  constexpr unsigned extension_bits = 0x70;
  constexpr unsigned first_control_opcode = 8;
  const std::string start = unread_.substr(0, longest_head);
  std::string rest = start;
  const auto head = websocket::take_head(rest);
  if (!head) return false;
  const bool controls = head->opcode >= first_control_opcode;
  if ((static_cast<unsigned char>(start[0]) & extension_bits) != 0 || !head->mask.empty() ||
      (controls && head->length > 125))
    return unmaskable();
  const std::size_t head_bytes = start.size() - rest.size();
  // A control frame may come in the middle of a message, and so is masked by itself.
  const std::size_t taken = head_bytes + (controls ? head->length : 0);
  if (unread_.size() < taken) return false;
  std::string payload = unread_.substr(head_bytes, taken - head_bytes);
  wire::mask(payload, secrets_);
  begin_frame(start.substr(0, head_bytes) + payload, controls ? 0 : head->length,
              !controls && head->last);
  unread_.erase(0, taken);
  return true;
}

std::string FramedMasker::release() {
  std::string out;
  std::size_t sent = 0;
  for (; !frames_.empty(); frames_.pop_front()) {
    Frame& frame = frames_.front();
    const auto count = std::min<std::uint64_t>(frame.unsent, masked_.size() - sent);
    out.append(std::exchange(frame.head, {})).append(masked_, sent, count);
    sent += count;
    frame.unsent -= count;
    if (frame.unsent > 0) break;
  }
  masked_.erase(0, sent);
  return out;
}

// Heads cannot be masked, and a body that only claims to be framed may have a secret across one.
bool FramedMasker::spells_a_secret(std::string_view out) {
  last_sent_ += out;
  const bool found = wire::mask(last_sent_, secrets_);
  const std::size_t longest = std::ranges::max(secrets_, {}, &std::string::size).size();
  last_sent_.erase(0, last_sent_.size() - std::min(last_sent_.size(), longest));
  return found;
}

Result<std::string> FramedMasker::pass(std::string_view bytes) {
  if (secrets_.empty()) return std::string(bytes);
  if (framing_ == Framing::none) return masker_.pass(bytes);
  unread_ += bytes;
  while (true) {
    const auto count = std::min<std::uint64_t>(expected_, unread_.size());
    masked_ += masker_.pass(std::string_view(unread_).substr(0, count));
    unread_.erase(0, count);
    expected_ -= count;
    if (expected_ > 0) break;
    if (std::exchange(ends_message_, false)) masked_ += masker_.finish();
    const auto began = framing_ == Framing::grpc ? take_grpc_head() : take_websocket_head();
    if (!began) return began.error();
    if (!*began) break;
  }
  std::string out = release();
  if (frames_.size() > max_held_frames || spells_a_secret(out)) return unmaskable();
  return out;
}

std::string FramedMasker::finish() {
  masked_ += masker_.finish();
  if (framing_ == Framing::none) return std::exchange(masked_, {});
  const std::string out = release();
  return out.empty() || spells_a_secret(out) ? "" : out;
}

}  // namespace paddock
