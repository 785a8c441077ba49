#include "wire/mux.h"

#include <algorithm>

namespace paddock::wire {
namespace {

// Writers wait above the first mark. Only a peer that provokes replies and never reads them can
// reach the second.
constexpr std::size_t outgoing_pause_bytes = 524'288;
constexpr std::size_t outgoing_limit_bytes = 4'194'304;

Error violation(std::string_view what) {
  return {Code::unavailable, "the peer " + std::string(what), {}};
}

}  // namespace

Channel::~Channel() {
  on_close_ = nullptr;
  abort();
  if (!mux_->is_ours(id_)) --mux_->incoming_;
}

Error Channel::failure() const {
  return mux_->failure_.value_or(Error{Code::unavailable, "the channel closed", "Try again."});
}

Task<Result<std::size_t>> Channel::read(std::string& into, std::size_t limit) {
  while (received_.empty()) {
    if (in_.has_moved) co_return co_await read_from_side(into, limit);
    if (peer_finished_) co_return 0U;
    if (closed_) co_return failure();
    co_await changed_.wait();
  }
  const std::size_t count = std::min(limit, received_.size());
  if (into.empty() && count == received_.size()) {
    into.swap(received_);
  } else {
    into.append(received_, 0, count);
    received_.erase(0, count);
  }
  if (received_.empty()) received_.shrink_to_fit();

  this->count(in_, count);
  consumed_ += count;
  if (consumed_ >= window_bytes / 4 && !closed_) {
    mux_->send({.type = FrameType::credit, .channel = id_, .credit = std::exchange(consumed_, 0)});
  }
  co_return count;
}

Task<Result<>> Channel::write(std::string_view bytes) {
  while (!bytes.empty()) {
    if (closed_) co_return failure();
    if (Descriptor* side = socket_to_write().socket) {
      count_passed(bytes.size());
      if (co_await side->write(bytes)) break;
      // The peer has let go, and what it has said before is still on its way.
      while (!closed_) co_await changed_.wait();
    } else if (send_window_ == 0) {
      co_await changed_.wait();
    } else if (mux_->outgoing_.size() > outgoing_pause_bytes) {
      co_await mux_->drained_.wait();
    } else {
      const auto part = bytes.substr(0, std::min(send_window_, max_frame_data));
      // Growing frame by frame would copy them all again.
      if (mux_->outgoing_.empty())
        mux_->outgoing_.reserve(std::min<std::size_t>(bytes.size(), send_window_) +
                                (8 * frame_header_bytes));
      mux_->send({.type = FrameType::data, .channel = id_, .data = part});
      send_window_ -= part.size();
      bytes.remove_prefix(part.size());
      count(out_, part.size());
    }
  }
  co_return Result<>();
}

void Channel::finish() {
  if (!closed_) mux_->send({.type = FrameType::finish, .channel = id_});
  if (out_.side) out_.side->finish();
}

void Channel::abort() {
  is_abandoned_ = true;
  if (const auto awaiting = mux_->awaiting_side_.find(id_);
      awaiting != mux_->awaiting_side_.end() && awaiting->second == this)
    mux_->awaiting_side_.erase(awaiting);
  if (in_.side) in_.side->abort();
  changed_.notify();
  if (closed_) return;
  mark_closed();
  mux_->send({.type = FrameType::close, .channel = id_});
}

void Channel::mark_closed() {
  closed_ = true;
  mux_->channels_.erase(id_);
  if (out_.side) out_.side->finish();
  changed_.notify();
  if (mux_->outgoing_.size() > outgoing_pause_bytes) mux_->drained_.notify();
  if (on_close_) on_close_();
}

Result<> Channel::receive(const Frame& frame) {
  switch (frame.type) {
    case FrameType::data:
      if (peer_finished_ || in_.has_moved) return violation("sent data after its end");
      if (received_.size() + consumed_ + frame.data.size() > window_bytes) {
        return violation("sent more than its window");
      }
      if (frame.data.size() == max_frame_data) received_.reserve(window_bytes);
      received_ += frame.data;
      break;
    case FrameType::credit:
      if (frame.credit > window_bytes - send_window_) return violation("gave too much credit");
      send_window_ += frame.credit;
      break;
    case FrameType::finish:
      peer_finished_ = true;
      break;
    case FrameType::close:
      mark_closed();
      break;
    case FrameType::moved:
      // Only the side that made the connection can be behind in learning of it.
      if (!in_.side && mux_->options_.side == Mux::Side::connected)
        return violation("moved to no connection");
      in_.has_moved = true;
      if (!in_.side) mux_->awaiting_side_[id_] = this;
      break;
    case FrameType::open:
    case FrameType::attach:
      return violation("opened a channel twice");
  }
  changed_.notify();
  return {};
}

Mux::Mux(std::shared_ptr<Stream> stream, Options options)
    : stream_(std::move(stream)),
      options_(std::move(options)),
      next_id_(options_.side == Side::connected ? 1 : 2) {}

std::shared_ptr<Mux> Mux::start(std::shared_ptr<Stream> stream, Options options) {
  auto mux = std::make_shared<Mux>(std::move(stream), std::move(options));
  spawn(read_frames(mux));
  spawn(write_frames(mux));
  return mux;
}

std::shared_ptr<Channel> Mux::open() {
  while (channels_.contains(next_id_)) next_id_ += 2;  // Ids wrap around.
  auto channel = std::make_shared<Channel>(shared_from_this(), next_id_);
  next_id_ += 2;
  channel->closed_ = closed();
  if (!closed()) channels_[channel->id_] = channel.get();
  send({.type = FrameType::open, .channel = channel->id_});
  return channel;
}

void Mux::close(Error reason) {
  if (closed()) return;
  failure_ = std::move(reason);
  while (!channels_.empty()) channels_.begin()->second->mark_closed();
  for (const auto& entry : awaiting_side_) entry.second->changed_.notify();
  for (const auto& weak : sides_) {
    if (const auto side = weak.lock()) side->abort();
  }
  stream_->abort();
  queued_.notify();
  drained_.notify();
  ended_.notify();
}

Task<Error> Mux::ended() {
  while (!failure_) co_await ended_.wait();
  co_return *failure_;
}

void Mux::send(const Frame& frame) {
  if (closed()) return;
  carried_bytes_ += std::ssize(frame.data);
  append_frame(outgoing_, frame);
  queued_.notify();
}

Result<> Mux::accept(std::uint32_t id) {
  if (is_ours(id)) return violation("opened a channel with an id of ours");
  if (incoming_ >= options_.max_incoming || !options_.serve) {
    send({.type = FrameType::close, .channel = id});
    return {};
  }
  auto channel = std::make_shared<Channel>(shared_from_this(), id);
  channels_[id] = channel.get();
  ++incoming_;
  spawn(options_.serve(std::move(channel)));
  return {};
}

Result<> Mux::receive(const Frame& frame) {
  if (outgoing_.size() > outgoing_limit_bytes) return violation("does not read");
  carried_bytes_ += std::ssize(frame.data);
  if (const auto found = channels_.find(frame.channel); found != channels_.end()) {
    return found->second->receive(frame);
  }
  // Frames for a channel that we closed may still be on their way.
  return frame.type == FrameType::open ? accept(frame.channel) : Result<>();
}

Task<> Mux::read_frames(std::shared_ptr<Mux> self) {
  std::string buffer;
  while (!self->closed()) {
    const auto count = co_await self->stream_->read(buffer, window_bytes);
    if (!count) co_return self->close(count.error());
    if (*count == 0) co_return self->close(violation("closed the connection"));

    std::string_view rest = buffer;
    while (!self->closed()) {
      const auto taken = take_frame(rest);
      if (!taken) co_return self->close(taken.error());
      const std::optional<Frame>& frame = *taken;
      if (!frame) break;
      if (auto taken_in = self->receive(*frame); !taken_in) self->close(taken_in.error());
    }
    buffer.erase(0, buffer.size() - rest.size());
    if (buffer.empty()) buffer.shrink_to_fit();
  }
}

Task<> Mux::write_frames(std::shared_ptr<Mux> self) {
  while (!self->closed()) {
    if (self->outgoing_.empty()) {
      co_await self->queued_.wait();
      continue;
    }
    const std::string batch = std::exchange(self->outgoing_, {});
    self->drained_.notify();
    if (auto written = co_await self->stream_->write(batch); !written) self->close(written.error());
  }
}

}  // namespace paddock::wire
