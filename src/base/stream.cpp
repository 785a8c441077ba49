#include "base/stream.h"

#include "base/loop.h"

namespace paddock {
namespace {

Task<> copy(std::shared_ptr<Stream> from, std::shared_ptr<Stream> to) {
  while (true) {
    std::string bytes;
    const auto count = co_await from->read(bytes, chunk_bytes);
    if (!count) co_return to->abort();
    if (*count == 0) co_return to->finish();
    // What `to` said before it stopped listening is still delivered, by the other direction.
    if (!co_await to->write(bytes)) co_return;
  }
}

}  // namespace

Task<Result<>> fill(Stream& stream, std::string& buffer, std::size_t size) {
  while (buffer.size() < size) {
    const auto count = co_await stream.read(buffer, size - buffer.size());
    if (!count) co_return count.error();
    if (*count == 0) co_return Error{Code::unavailable, "the connection closed", "Try again."};
  }
  co_return Result<>();
}

Task<> splice(std::shared_ptr<Stream> a, std::shared_ptr<Stream> b) {
  std::vector<Task<>> directions;
  directions.push_back(copy(a, b));
  directions.push_back(copy(b, a));
  return all_of(std::move(directions));
}

}  // namespace paddock
