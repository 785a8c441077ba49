#include "base/stream.h"

#include "base/direct_pass.h"
#include "base/loop.h"

namespace paddock {
namespace {

Task<> copy(std::shared_ptr<Stream> from, std::shared_ptr<Stream> to) {
  for (bool is_bulk = false;;) {
    if (is_bulk) {
      const Passed passed = co_await pass_directly(*from, *to, UINT64_MAX);
      if (passed.read_failed) co_return to->abort();
      if (passed.write_failed) co_return;
      is_bulk = passed.bytes >= chunk_bytes / 4;
      if (passed.bytes > 0) continue;
    }
    std::string bytes;
    const auto count = co_await from->read(bytes, 4 * chunk_bytes);
    if (!count) co_return to->abort();
    if (*count == 0) co_return to->finish();
    // What `to` said before it stopped listening is still delivered, by the other direction.
    if (!co_await to->write(bytes)) co_return;
    is_bulk = *count >= chunk_bytes / 4;
  }
}

class Prefixed final : public Stream {
 public:
  Prefixed(std::shared_ptr<Stream> stream, std::string bytes)
      : stream_(std::move(stream)), bytes_(std::move(bytes)) {}

  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override {
    if (bytes_.empty()) co_return co_await stream_->read(into, limit);
    const std::size_t count = std::min(limit, bytes_.size());
    into.append(bytes_, 0, count);
    bytes_.erase(0, count);
    co_return count;
  }

  Task<Result<>> write(std::string_view bytes) override { return stream_->write(bytes); }
  void finish() override { stream_->finish(); }
  void abort() override { stream_->abort(); }
  PlainSocket socket_to_read() override {
    return bytes_.empty() ? stream_->socket_to_read() : PlainSocket{};
  }
  PlainSocket socket_to_write() override { return stream_->socket_to_write(); }
  void count_passed(std::uint64_t bytes) override { stream_->count_passed(bytes); }

 private:
  std::shared_ptr<Stream> stream_;
  std::string bytes_;
};

}  // namespace

std::shared_ptr<Stream> with_prefix(std::shared_ptr<Stream> stream, std::string bytes) {
  return bytes.empty() ? stream : std::make_shared<Prefixed>(std::move(stream), std::move(bytes));
}

Source source_of(std::shared_ptr<Stream> stream) {
  const auto next = [](std::shared_ptr<Stream> from) -> Task<Result<std::string>> {
    std::string piece;
    CO_RETURN_IF_ERROR(co_await from->read(piece, 2 * chunk_bytes));
    co_return piece;
  };
  return std::bind_front(+next, std::move(stream));
}

Task<Result<>> fill(Stream& stream, std::string& buffer, std::size_t size) {
  buffer.reserve(std::min(size, 4 * chunk_bytes));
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
