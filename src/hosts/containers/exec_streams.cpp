#include "hosts/containers/exec_streams.h"

#include "base/ids.h"
#include "base/loop.h"
#include "base/text.h"
#include "hosts/containers/api.h"
#include "net/websocket.h"
#include "wire/frame.h"

namespace paddock {
namespace {

// Hands on the frames' content as it comes, so that a long one takes no memory.
class Framed : public Stream {
 public:
  explicit Framed(std::shared_ptr<Stream> connection) : connection_(std::move(connection)) {}

  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) final {
    while (left_ == 0) {
      const auto size = co_await next_output();
      if (!size || *size == 0) co_return size;
      left_ = *size;
    }
    if (!co_await have(1))
      co_return Error{Code::unavailable, "the engine cut a stream short", "Try again."};
    const std::size_t count = std::min({limit, left_, buffer_.size()});
    into.append(buffer_, 0, count);
    buffer_.erase(0, count);
    left_ -= count;
    co_return count;
  }

  void abort() final { connection_->abort(); }

 protected:
  // False at the connection's end.
  Task<bool> have(std::size_t size) {
    while (buffer_.size() < size) {
      if ((co_await connection_->read(buffer_, chunk_bytes)).value_or(0) == 0) co_return false;
    }
    co_return true;
  }

  std::shared_ptr<Stream> connection_;
  std::string buffer_;

 private:
  // Reads up to the next output, and gives its size: 0 at the end.
  virtual Task<Result<std::size_t>> next_output() = 0;

  std::size_t left_ = 0;
};

class DockerExec final : public Framed {
 public:
  using Framed::Framed;

  Task<Result<>> write(std::string_view bytes) override { return connection_->write(bytes); }
  void finish() override { connection_->finish(); }

 private:
  Task<Result<std::size_t>> next_output() override {
    std::size_t size = 0;
    while (size == 0 && co_await have(8)) {
      size = wire::read_u32(buffer_.substr(4, 4));
      buffer_.erase(0, 8);
    }
    co_return size;
  }
};

class KubernetesExec final : public Framed, public std::enable_shared_from_this<KubernetesExec> {
 public:
  using Framed::Framed;

  Task<Result<>> write(std::string_view bytes) override {
    return send(binary, std::string(1, '\0').append(bytes));
  }
  void finish() override { spawn(end_input(shared_from_this())); }

 private:
  static constexpr unsigned binary = 2;
  static constexpr unsigned close = 8;
  static constexpr unsigned ping = 9;
  static constexpr unsigned pong = 10;

  static Task<> end_input(std::shared_ptr<KubernetesExec> self) {
    std::ignore = co_await self->send(binary, std::string("\xff\0", 2));
  }

  Task<Result<>> send(unsigned opcode, std::string payload) {
    const std::string mask = random_text(4);
    for (std::size_t at = 0; at < payload.size(); ++at)
      payload[at] = static_cast<char>(payload[at] ^ mask[at % 4]);
    const std::string frame =
        websocket::head_bytes({.opcode = opcode, .length = payload.size(), .mask = mask}) + payload;
    const auto permit = co_await writing_.acquire();
    co_return co_await connection_->write(frame);
  }

  Task<std::optional<websocket::FrameHead>> next_head() {
    while (true) {
      if (auto head = websocket::take_head(buffer_)) co_return head;
      if (!co_await have(buffer_.size() + 1)) co_return std::nullopt;
    }
  }

  Task<Result<std::size_t>> next_output() override {
    for (auto head = co_await next_head(); head && head->opcode != close;
         head = co_await next_head()) {
      std::size_t size = head->length;
      if (head->opcode == binary && size > 0 && co_await have(1)) {
        channel_ = buffer_[0];
        buffer_.erase(0, 1);
        --size;
      }
      if (head->opcode < close && channel_ == 1 && size > 0) co_return size;
      if (size > chunk_bytes || !co_await have(size)) break;
      const std::string content = buffer_.substr(0, size);
      buffer_.erase(0, size);
      if (head->opcode == ping) std::ignore = co_await send(pong, content);
      std::string& kept = channel_ == 3 ? status_ : errors_;
      if (head->opcode < close && kept.size() < 4096) kept += content;
    }
    const json::value status = parse_json(status_).value_or(nullptr);
    if (text_at(status, "status") == "Success") co_return 0U;
    co_return Error{Code::unavailable,
                    "a process in the pod failed: " +
                        one_line(trim(errors_.empty() ? text_at(status, "message") : errors_), 500),
                    "Try again."};
  }

  char channel_ = 0;
  std::string errors_;
  std::string status_;
  Semaphore writing_;
};

}  // namespace

std::shared_ptr<Stream> docker_exec_stream(std::shared_ptr<Stream> connection) {
  return std::make_shared<DockerExec>(std::move(connection));
}

std::shared_ptr<Stream> kubernetes_exec_stream(std::shared_ptr<Stream> connection) {
  return std::make_shared<KubernetesExec>(std::move(connection));
}

}  // namespace paddock
