#pragma once

#include <memory>

#include "base/clock.h"
#include "base/fd.h"
#include "base/stream.h"

namespace paddock {

// A socket, pipe or pidfd on the event loop. The process must ignore SIGPIPE.
class Descriptor final : public Stream {
 public:
  explicit Descriptor(Fd fd);
  ~Descriptor() override;

  // -1 after `abort`.
  [[nodiscard]] int fd() const;

  // False after `abort`.
  Task<bool> readable();
  Task<bool> writable();

  // For a socket that is connecting: 0 once it has, or else an errno.
  Task<int> connected(Clock::duration limit);

  // For a listening socket. Rides out a shortage of descriptors; empty after `abort`.
  Task<Fd> accept();

  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override;
  Task<Result<>> write(std::string_view bytes) override;
  void finish() override;
  void abort() override;
  PlainSocket socket_to_read() override { return socket_to_write(); }
  PlainSocket socket_to_write() override;

 private:
  Task<bool> ready(bool for_writing);

  struct Native;
  std::unique_ptr<Native> native_;
};

}  // namespace paddock
