#pragma once

// An HTTP/2 connection, passed to another server stream by stream, with trailers and flow control.

#include "base/stream.h"
#include "net/http.h"

namespace paddock {

struct Http2Passage {
  std::shared_ptr<Stream> client;
  std::shared_ptr<Stream> server;  // May be null if `prepare` refuses every request.
  // Gives the headers to send for a request, whose authority is in Host. An error is its answer.
  std::function<Task<Result<http::Headers>>(http::Head)> prepare;
  // What to mask in a response that begins now.
  std::function<std::vector<std::string>()> masked;
  // How much the server may send ahead on one stream. The connection holds four times as much.
  std::int32_t window_bytes = 0;
};

// Returns when the connections have ended.
Task<> relay_http2(Http2Passage passage);

}  // namespace paddock
