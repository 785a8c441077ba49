// The part of `Mux` and `Channel` that moves one direction of a busy channel to its own connection.

#include <sys/socket.h>

#include "base/undo.h"
#include "wire/mux.h"

namespace paddock::wire {
namespace {

// A side connection takes a millisecond to make.
constexpr std::int64_t busy_bytes = 2'097'152;
// The kernel may buffer some megabytes for each.
constexpr std::size_t max_side_connections = 8;

// The number of an `attach` frame.
enum Writer : std::uint8_t { connected_side, accepted_side };

}  // namespace

void Channel::count(Direction& direction, std::size_t bytes) {
  direction.bytes += static_cast<std::int64_t>(bytes);
  if (direction.bytes < busy_bytes || direction.side || !mux_->may_open_side()) return;
  direction.bytes = 0;
  mux_->is_opening_side_ = true;
  spawn(Mux::open_side(mux_, id_, &direction == &out_ ? connected_side : accepted_side));
}

PlainSocket Channel::socket_to_read() {
  return {in_.has_moved && received_.empty() ? in_.side.get() : nullptr, mux_->options_.workers};
}

PlainSocket Channel::socket_to_write() {
  if (!out_.side || closed_) return {};
  if (!std::exchange(out_.has_moved, true)) mux_->send({.type = FrameType::moved, .channel = id_});
  return {out_.side.get(), mux_->options_.workers};
}

void Channel::count_passed(std::uint64_t bytes) {
  mux_->carried_bytes_ += static_cast<std::int64_t>(bytes);
}

bool Channel::quiet() const {
  char next = 0;
  return !closed_ && !peer_finished_ && received_.empty() &&
         (!in_.has_moved ||
          (in_.side && ::recv(in_.side->fd(), &next, 1, MSG_PEEK) < 0 && errno == EAGAIN));
}

// The end of a side connection is the end of the data only if the channel says so too.
Task<Result<std::size_t>> Channel::read_from_side(std::string& into, std::size_t limit) {
  while (!in_.side && !is_abandoned_ && !mux_->closed()) co_await changed_.wait();
  if (!in_.side) co_return failure();
  const auto count = co_await in_.side->read(into, limit);
  if (!count) co_return failure();
  count_passed(*count);
  if (*count > 0) co_return count;
  while (!peer_finished_ && !closed_) co_await changed_.wait();
  if (!peer_finished_) co_return failure();
  co_return 0U;
}

bool Mux::may_open_side() {
  std::erase_if(sides_, [](const auto& side) { return side.expired(); });
  return options_.connect_again && !is_opening_side_ && sides_.size() < max_side_connections;
}

Task<> Mux::open_side(std::shared_ptr<Mux> self, std::uint32_t id, std::uint32_t writer) {
  const Undo done([&] { self->is_opening_side_ = false; });
  const auto side = co_await self->options_.connect_again();
  if (!side) co_return;
  const Frame frame{.type = FrameType::attach, .channel = id, .credit = writer};
  // First, since the peer may move at once.
  if (!self->attach(frame, side)) co_return;
  std::string header;
  append_frame(header, frame);
  std::ignore = co_await side->write(header);
}

bool Mux::attach(const Frame& frame, const std::shared_ptr<Descriptor>& side) {
  const auto open = channels_.find(frame.channel);
  const auto draining = awaiting_side_.find(frame.channel);
  if (open == channels_.end() && draining == awaiting_side_.end()) return false;
  Channel& channel = *(open != channels_.end() ? open : draining)->second;
  const bool we_write = (frame.credit == connected_side) == (options_.side == Side::connected);
  Channel::Direction& direction = we_write ? channel.out_ : channel.in_;
  if (direction.side) return false;
  direction.side = side;
  std::erase_if(sides_, [](const auto& other) { return other.expired(); });
  sides_.push_back(side);
  channel.changed_.notify();
  return true;
}

}  // namespace paddock::wire
