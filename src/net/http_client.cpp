#include "net/http_client.h"

#include <fmt/core.h>

#include "net/sockets.h"

namespace paddock::http {

// If the server refuses a request before it is all sent, its response says why.
Task<Result<>> Connection::send_chunks(Source body) const {
  while (!peer_has_closed(*socket_.raw)) {
    const auto piece = co_await body();
    if (!piece) co_return piece.error();
    const auto chunk = chunk_of(*piece);
    if (!co_await socket_.stream->write(chunk) || piece->empty()) break;
  }
  co_return Result<>();
}

Task<Result<Head>> Connection::send(Request request) {
  keep_alive_ = false;
  const auto framing = request.streamed_body
                           ? "Transfer-Encoding: chunked"
                           : fmt::format("Content-Length: {}", request.body.size());
  std::ignore = co_await socket_.stream->write(
      fmt::format("{} {} HTTP/1.1\r\n{}{}\r\n\r\n{}", request.method, request.target,
                  request.headers.text(), framing, request.body));
  if (request.streamed_body) {
    CO_RETURN_IF_ERROR(co_await send_chunks(std::move(request.streamed_body)));
  }
  auto head = co_await reader_.read_head();
  keep_alive_ = head && head->keep_alive;
  co_return head;
}

bool Connection::reusable() const {
  return keep_alive_ && reader_.message_done() && !peer_has_closed(*socket_.raw);
}

}  // namespace paddock::http
