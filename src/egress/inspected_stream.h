#pragma once

#include "base/stream.h"
#include "egress/request_inspector.h"

namespace paddock {

// A connection to a server, which ends when its client asks for a host that it may not have.
class InspectedStream final : public Stream {
 public:
  // Is awaited before the connection ends.
  using OnBlock = std::function<Task<>(Error)>;

  InspectedStream(std::shared_ptr<Stream> server, RequestInspector inspector, OnBlock on_block)
      : server_(std::move(server)),
        inspector_(std::move(inspector)),
        on_block_(std::move(on_block)) {}

  Task<Result<std::size_t>> read(std::string& into, std::size_t limit) override {
    return server_->read(into, limit);
  }

  Task<Result<>> write(std::string_view bytes) override {
    const auto judged = inspector_.feed(bytes);
    if (judged) co_return co_await server_->write(bytes);
    co_await on_block_(judged.error());
    abort();
    co_return judged;
  }

  void finish() override { server_->finish(); }
  void abort() override { server_->abort(); }

 private:
  std::shared_ptr<Stream> server_;
  RequestInspector inspector_;
  OnBlock on_block_;
};

}  // namespace paddock
