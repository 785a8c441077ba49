#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"
#include "base/task.h"

namespace paddock {

inline constexpr std::size_t chunk_bytes = 65'536;

class Descriptor;
class Workers;

// What lies below a stream, when using it directly is the same as using the stream.
struct PlainSocket {
  Descriptor* socket = nullptr;
  Workers* workers = nullptr;  // Threads that may move its bytes.
};

// Bytes in both directions. One task may read while another writes.
class Stream {
 public:
  Stream() = default;
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  virtual ~Stream() = default;

  // Appends up to `limit` bytes, and gives their number: 0 at the end. A reader that waits holds
  // no buffer.
  virtual Task<Result<std::size_t>> read(std::string& into, std::size_t limit) = 0;
  // Waits while the other side is behind.
  virtual Task<Result<>> write(std::string_view bytes) = 0;
  // Says that nothing more will be written.
  virtual void finish() = 0;
  // Fails both directions, here and at the other side.
  virtual void abort() = 0;

  // For `pass_directly`. The socket lasts as long as the stream.
  virtual PlainSocket socket_to_read() { return {}; }
  virtual PlainSocket socket_to_write() { return {}; }
  virtual void count_passed(std::uint64_t /*bytes*/) {}
};

// Bytes in one direction. Each call gives the next piece, and an empty one at the end.
using Source = std::function<Task<Result<std::string>>()>;

Source source_of(std::shared_ptr<Stream> stream);

// Reads until `buffer` holds `size` bytes.
Task<Result<>> fill(Stream& stream, std::string& buffer, std::size_t size);

// A stream that first gives `bytes`, which were read from it too early.
std::shared_ptr<Stream> with_prefix(std::shared_ptr<Stream> stream, std::string bytes);

// Copies both ways until both have ended. A failure on one stream aborts the other.
Task<> splice(std::shared_ptr<Stream> a, std::shared_ptr<Stream> b);

}  // namespace paddock
