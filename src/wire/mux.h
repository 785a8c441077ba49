#pragma once

// Many channels over one byte stream. Each channel has its own window, so a slow reader stalls
// only its own writer. The peer may be hostile: breaking a rule ends the connection.
//
// Where a further connection to the peer is cheap, a direction of a channel that carries much data
// moves to one of its own. Its bytes then need no frames, and the kernel can pass them on.

#include <functional>
#include <map>
#include <memory>

#include "base/descriptor.h"
#include "base/loop.h"
#include "base/stream.h"
#include "wire/frame.h"

namespace paddock::wire {

inline constexpr std::uint32_t window_bytes = 262'144;

class Mux;

class Channel final : public Stream {
 public:
  Channel(std::shared_ptr<Mux> mux, std::uint32_t id) : mux_(std::move(mux)), id_(id) {}
  ~Channel() override;

  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override;
  Task<Result<>> write(std::string_view bytes) override;
  void finish() override;
  void abort() override;
  PlainSocket socket_to_read() override;
  PlainSocket socket_to_write() override;
  void count_passed(std::uint64_t bytes) override;

  // Whether either side has let go of the channel, or the connection is lost.
  [[nodiscard]] bool closed() const { return closed_; }
  // Whether it is open both ways, with nothing to read.
  [[nodiscard]] bool quiet() const;
  // For a task that waits on something else and should give up when the channel closes.
  void on_close(std::function<void()> action) { on_close_ = std::move(action); }

 private:
  friend class Mux;
  struct Direction {
    std::int64_t bytes = 0;  // Since a side connection was last tried.
    std::shared_ptr<Descriptor> side;
    bool has_moved = false;
  };

  void count(Direction& direction, std::size_t bytes);
  Task<Result<std::size_t>> read_from_side(std::string& into, std::size_t limit);
  Result<> receive(const Frame& frame);
  void mark_closed();
  [[nodiscard]] Error failure() const;

  std::shared_ptr<Mux> mux_;
  std::uint32_t id_;
  std::string received_;
  std::uint32_t send_window_ = window_bytes;
  std::uint32_t consumed_ = 0;  // Read, but not yet credited to the peer.
  bool peer_finished_ = false;
  bool closed_ = false;
  bool is_abandoned_ = false;  // By this side.
  Direction in_;
  Direction out_;
  AsyncCondition changed_;
  std::function<void()> on_close_;
};

class Mux : public std::enable_shared_from_this<Mux> {
 public:
  // The side that connected numbers its channels with odd ids, the other with even ones.
  enum class Side : std::uint8_t { connected, accepted };

  struct Options {
    Side side = Side::connected;
    // Channels that the peer opens beyond this are closed at once.
    std::size_t max_incoming = 1024;
    std::function<Task<>(std::shared_ptr<Channel>)> serve;
    Workers* workers = nullptr;  // For the bytes of side connections.
    // Makes a side connection, or gives null.
    std::function<Task<std::shared_ptr<Descriptor>>()> connect_again;
  };

  static std::shared_ptr<Mux> start(std::shared_ptr<Stream> stream, Options options);
  Mux(std::shared_ptr<Stream> stream, Options options);

  std::shared_ptr<Channel> open();
  // Takes a side connection, whose `attach` frame has been read. False if it is of no use.
  bool attach(const Frame& frame, const std::shared_ptr<Descriptor>& side);
  void close(Error reason);
  [[nodiscard]] bool closed() const { return failure_.has_value(); }
  // Waits until the connection has ended, and says why it did.
  Task<Error> ended();
  // In both directions.
  [[nodiscard]] std::int64_t carried_bytes() const { return carried_bytes_; }

 private:
  friend class Channel;
  static Task<> read_frames(std::shared_ptr<Mux> self);
  static Task<> write_frames(std::shared_ptr<Mux> self);
  Result<> receive(const Frame& frame);
  Result<> accept(std::uint32_t id);
  static Task<> open_side(std::shared_ptr<Mux> self, std::uint32_t id, std::uint32_t writer);
  bool may_open_side();
  void send(const Frame& frame);
  [[nodiscard]] bool is_ours(std::uint32_t id) const { return id % 2 == next_id_ % 2; }

  std::shared_ptr<Stream> stream_;
  Options options_;
  std::map<std::uint32_t, Channel*> channels_;
  // Their peer has moved, and may close them before we hear of the side connection.
  std::map<std::uint32_t, Channel*> awaiting_side_;
  std::vector<std::weak_ptr<Descriptor>> sides_;
  bool is_opening_side_ = false;
  std::size_t incoming_ = 0;  // Counted until served, even if the peer has closed them.
  std::uint32_t next_id_;
  std::string outgoing_;
  std::int64_t carried_bytes_ = 0;
  std::optional<Error> failure_;
  AsyncCondition queued_;
  AsyncCondition drained_;
  AsyncCondition ended_;
};

}  // namespace paddock::wire
