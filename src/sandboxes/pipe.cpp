#include "sandboxes/pipe.h"

#include "base/descriptor.h"
#include "base/files.h"
#include "base/loop.h"

namespace paddock {
namespace {

Task<> write_piece(std::shared_ptr<Stream> stream, std::stop_source stop, wire::Event event) {
  if (event.kind == "data" && !co_await stream->write(event.bytes.data)) stop.request_stop();
}

Task<> send_into(ByteSender send, std::shared_ptr<Stream> stream, Result<>& outcome) {
  const std::stop_source stop;
  outcome = co_await send(std::bind_front(&write_piece, stream, stop), stop.get_token());
  stream->finish();
}

Task<Result<std::string>> next_piece(Source bytes, const Result<>& sent) {
  auto piece = co_await bytes();
  co_return sent ? std::move(piece) : sent.error();
}

Task<> receive_from(ByteReceiver receive, std::shared_ptr<Stream> stream, const Result<>& sent,
                    Result<>& outcome) {
  outcome = co_await receive(std::bind_front(&next_piece, source_of(stream), std::cref(sent)));
  stream->abort();
}

}  // namespace

Task<Result<>> pipe_bytes(ByteSender send, ByteReceiver receive) {
  auto ends = make_socket_pair();
  if (!ends) co_return ends.error();
  Result<> sent;
  Result<> received;
  std::vector<Task<>> both;
  both.push_back(
      send_into(std::move(send), std::make_shared<Descriptor>(std::move(ends->first)), sent));
  both.push_back(receive_from(
      std::move(receive), std::make_shared<Descriptor>(std::move(ends->second)), sent, received));
  co_await all_of(std::move(both));
  co_return received;
}

}  // namespace paddock
