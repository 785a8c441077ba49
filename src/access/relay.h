#pragma once

#include "net/http_server.h"
#include "wire/mux.h"

// One HTTP request, passed to a server in a sandbox and answered from there, streamed both ways.
namespace paddock {

// A connection to that server.
struct Upstream {
  explicit Upstream(std::shared_ptr<wire::Channel> opened) : channel(std::move(opened)) {}

  std::shared_ptr<wire::Channel> channel;
  http::Reader reader{*channel, http::Reader::Kind::responses};
  bool reusable = false;
};

// Removes the headers that are about one connection, and not about the message.
void drop_hop_headers(http::Headers& headers);

// `headers` are those to send, without any about the connection. `adjust` sees the response's. It
// fails only while nothing has been answered.
Task<Result<>> relay(http::Exchange& exchange, http::Headers headers, Upstream& upstream,
                     std::function<void(http::Headers&)> adjust);

}  // namespace paddock
