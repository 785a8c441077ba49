#include "base/direct_pass.h"

#include <fcntl.h>
#include <poll.h>

#include <algorithm>

#include "base/descriptor.h"
#include "base/files.h"
#include "base/workers.h"

namespace paddock {
namespace {

// Then other streams have a turn, and an abort is noticed.
constexpr std::uint64_t turn_bytes = 128 * chunk_bytes;
// All sandboxes share one allowance for pipes.
constexpr int pipe_bytes = 4 * chunk_bytes;

class Mover {
 public:
  // The descriptors are copies, since an abort closes the originals while a thread may use them.
  Mover(const Descriptor& from, const Descriptor& to, Pipe pipe, std::uint64_t limit)
      : from_(::fcntl(from.fd(), F_DUPFD_CLOEXEC, 0)),
        to_(::fcntl(to.fd(), F_DUPFD_CLOEXEC, 0)),
        pipe_(std::move(pipe)),
        left_(limit) {
    ::fcntl(pipe_.write.get(), F_SETPIPE_SZ, pipe_bytes);
    // A socket can put more into a pipe than its size, which a restore could not put back.
    capacity_ = ::fcntl(pipe_.write.get(), F_GETPIPE_SZ);
  }

  [[nodiscard]] bool is_usable() const { return from_ && to_; }
  [[nodiscard]] const Passed& passed() const { return passed_; }
  void take_no_more() { left_ = 0; }

  // Until either socket keeps it waiting for longer. Gives whether bytes remain in the pipe.
  bool move(int patience_ms) {
    while (in_pipe_ > 0 || fill(patience_ms)) {
      const ssize_t count =
          ::splice(pipe_.read.get(), nullptr, to_.get(), nullptr, in_pipe_, SPLICE_F_NONBLOCK);
      if (count > 0) {
        in_pipe_ -= count;
        passed_.bytes += count;
      } else if (errno != EAGAIN) {
        passed_.write_failed = true;
        return false;
      } else if (!becomes(POLLOUT, to_, patience_ms)) {
        return true;
      }
    }
    return false;
  }

 private:
  static bool becomes(short event, const Fd& socket, int patience_ms) {
    pollfd wanted{.fd = socket.get(), .events = event, .revents = 0};
    return patience_ms > 0 && ::poll(&wanted, 1, patience_ms) > 0;
  }

  bool fill(int patience_ms) {
    while (left_ > 0) {
      const ssize_t count = ::splice(from_.get(), nullptr, pipe_.write.get(), nullptr,
                                     std::min(left_, capacity_), SPLICE_F_NONBLOCK);
      if (count > 0) {
        left_ -= count;
        in_pipe_ = count;
        return true;
      }
      passed_.read_failed = count < 0 && errno != EAGAIN;
      if (count == 0 || passed_.read_failed || !becomes(POLLIN, from_, patience_ms)) break;
      patience_ms = 0;  // Urgent data is readable, and yet cannot be spliced.
    }
    return false;
  }

  Fd from_;
  Fd to_;
  Pipe pipe_;
  std::uint64_t capacity_ = 0;
  std::uint64_t left_;
  std::uint64_t in_pipe_ = 0;
  Passed passed_;
};

}  // namespace

Task<Passed> pass_directly(Stream& from, Stream& to, std::uint64_t limit) {
  const PlainSocket in = from.socket_to_read();
  const PlainSocket out = in.socket != nullptr ? to.socket_to_write() : PlainSocket{};
  if (out.socket == nullptr || !co_await in.socket->readable()) co_return Passed{};
  auto pipe = make_pipe();
  if (!pipe) co_return Passed{};
  Mover mover(*in.socket, *out.socket, std::move(*pipe), std::min(limit, turn_bytes));
  if (!mover.is_usable()) co_return Passed{};

  Workers* workers = in.workers != nullptr ? in.workers : out.workers;
  bool is_aborted = false;
  while (!is_aborted) {
    bool has_more = false;
    if (workers == nullptr) has_more = mover.move(0);
    if (workers != nullptr) has_more = co_await workers->run([&] { return mover.move(1); });
    if (!has_more) break;
    mover.take_no_more();
    is_aborted = !co_await out.socket->writable();
  }
  Passed passed = mover.passed();
  passed.write_failed = passed.write_failed || is_aborted;
  from.count_passed(passed.bytes);
  to.count_passed(passed.bytes);
  co_return passed;
}

}  // namespace paddock
