#include "net/http_client.h"

#include <fmt/core.h>

#include "net/sockets.h"

namespace paddock::http {

Task<Result<Head>> Connection::send(Request request) {
  // If the server refuses the request before it is all sent, its response says why.
  std::ignore = co_await socket_->write(
      fmt::format("{} {} HTTP/1.1\r\n{}Content-Length: {}\r\n\r\n{}", request.method,
                  request.target, request.headers.text(), request.body.size(), request.body));
  auto head = co_await reader_.read_head();
  keep_alive_ = head && head->keep_alive;
  co_return head;
}

bool Connection::reusable() const {
  return keep_alive_ && reader_.message_done() && !peer_has_closed(*socket_);
}

}  // namespace paddock::http
