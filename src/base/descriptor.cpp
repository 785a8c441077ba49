#include "base/descriptor.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <boost/asio/posix/stream_descriptor.hpp>

#include "base/io_context.h"
#include "base/loop.h"

namespace paddock {
namespace asio = boost::asio;
namespace {

Error closed() { return {Code::unavailable, "the connection closed", "Try again."}; }

ssize_t append_from(int fd, std::string& into, std::size_t limit) {
  std::array<char, 4 * chunk_bytes> chunk;  // NOLINT(*-member-init): it is only written to.
  const ssize_t count = ::read(fd, chunk.data(), std::min(limit, chunk.size()));
  if (count > 0) into.append(chunk.data(), count);
  return count;
}

}  // namespace

struct Descriptor::Native : asio::posix::stream_descriptor {
  using asio::posix::stream_descriptor::stream_descriptor;
};

Descriptor::Descriptor(Fd fd) : native_(std::make_unique<Native>(io_context())) {
  // On failure the descriptor stays closed, and every use of it reports that.
  boost::system::error_code failure;
  std::ignore = native_->assign(fd.get(), failure);
  if (failure) return;
  std::ignore = fd.release();
  std::ignore = native_->non_blocking(true, failure);

  // Our messages are small and whole, so TCP should never hold one back. Pipes refuse this.
  const int on = 1;
  ::setsockopt(this->fd(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

Descriptor::~Descriptor() = default;

int Descriptor::fd() const { return native_->native_handle(); }

Task<bool> Descriptor::ready(bool for_writing) {
  const auto event = for_writing ? Native::wait_write : Native::wait_read;
  const auto failure = co_await AsioOperation([&](auto done) { native_->async_wait(event, done); });
  // epoll refuses regular files, which are always ready.
  co_return native_->is_open() && (!failure || failure == asio::error::operation_not_supported);
}

Task<bool> Descriptor::readable() { return ready(false); }

Task<bool> Descriptor::writable() { return ready(true); }

Task<int> Descriptor::connected(Clock::duration limit) {
  const Alarm time_limit(after(limit), [this] { abort(); });
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (co_await writable()) ::getsockopt(fd(), SOL_SOCKET, SO_ERROR, &error, &size);
  co_return error;
}

Task<Fd> Descriptor::accept() {
  while (co_await readable()) {
    Fd connection(::accept4(fd(), nullptr, nullptr, SOCK_CLOEXEC));
    if (connection) co_return connection;
    if (errno != EAGAIN && errno != ECONNABORTED) co_await sleep_for(50ms);
  }
  co_return Fd();
}

Task<Result<std::size_t>> Descriptor::read(std::string& into, std::size_t limit) {
  // Waiting first gives other tasks a turn even when this peer floods.
  while (co_await readable()) {
    const ssize_t count = append_from(fd(), into, limit);
    if (count >= 0) co_return static_cast<std::size_t>(count);
    if (errno != EAGAIN && errno != EINTR) co_return os_error("read from", "the connection");
  }
  co_return closed();
}

Task<Result<>> Descriptor::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(fd(), bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(count);
    } else if (errno != EAGAIN && errno != EINTR) {
      co_return fd() < 0 ? closed() : os_error("write to", "the connection");
    } else if (!co_await writable()) {
      co_return closed();
    }
  }
  co_return Result<>();
}

PlainSocket Descriptor::socket_to_write() {
  int protocol = 0;
  socklen_t size = sizeof protocol;
  ::getsockopt(fd(), SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
  return {protocol == IPPROTO_TCP ? this : nullptr};
}

void Descriptor::finish() { ::shutdown(fd(), SHUT_WR); }

void Descriptor::abort() {
  // A reset, so that the peer cannot take a cut stream for a whole one.
  const linger reset{.l_onoff = 1, .l_linger = 0};
  ::setsockopt(fd(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
  boost::system::error_code ignored;
  std::ignore = native_->close(ignored);
}

}  // namespace paddock
