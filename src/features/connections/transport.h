#pragma once

// The three ways to another MCP server. That server is not trusted.

#include "api/connections.h"
#include "base/units.h"
#include "egress/web_client.h"
#include "features/connections/config.h"
#include "features/secrets/leases.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

inline constexpr std::size_t max_upstream_message_bytes = 8 * mib;
// Messages that answer nothing, in a row.
inline constexpr int max_upstream_noise = 10'000;

class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  // Gives the response to a request, and null for any other message. `not_found` means that the
  // session has ended, and `invalid_argument` that HTTP refused the message: it has not run.
  virtual Task<Result<json::value>> send(json::object message, http::Headers headers,
                                         std::stop_token stop) = 0;
  virtual void close() = 0;
  [[nodiscard]] virtual bool closed() const = 0;
};

using TransportPtr = std::shared_ptr<Transport>;

// A server over HTTP, with the credentials for it.
struct Remote {
  WebClient& web;
  Url url;
  // The headers that sign a request in. `refused` are those that have just been turned down.
  std::function<Task<Result<http::Headers>>(std::optional<http::Headers> refused, std::stop_token)>
      authorize;
  // Is given the WWW-Authenticate of a 401 or 403, and words the error.
  std::function<Error(int status, std::string_view challenge)> explain;

  struct Opened {
    std::shared_ptr<http::Connection> connection;
    http::Head head;
  };
  // Sends the request on `connection`, or a new one. A 401 is tried once more, after a renewal.
  Task<Result<Opened>> open(WebRequest request, std::shared_ptr<http::Connection> connection,
                            std::stop_token stop) const;
};

TransportPtr http_transport(Remote remote);
Task<Result<TransportPtr>> sse_transport(Remote remote, std::stop_token stop);
// Starts the server in a sandbox of its own, which ends with the transport.
Task<Result<TransportPtr>> stdio_transport(Sandboxes& sandboxes, Leases& leases, Caller caller,
                                           ConnectionConfig config, std::stop_token stop);

// For sse and stdio, where all messages share one stream.
struct MessagePipe {
  Source receive;  // One message at a time.
  std::function<Task<Result<>>(std::string, std::stop_token)> send;
  std::function<void()> close;
};
TransportPtr pipe_transport(MessagePipe pipe);

// What we say to a message of the server's. Null unless it is a request.
json::value answer_to(const json::value& message);
Error flood_error();

}  // namespace paddock
