#pragma once

#include <sys/types.h>

#include <functional>

#include "base/clock.h"
#include "base/descriptor.h"
#include "base/json.h"
#include "net/http.h"
#include "net/sockets.h"
#include "net/tls.h"
#include "net/url.h"

namespace paddock::http {

// Room for a 16 MiB file, however it is encoded in JSON.
inline constexpr std::size_t max_body_bytes = 67'108'864;

struct Response {
  int status = 200;
  Headers headers;
  std::string body;
};

Response json_response(int status, const json::value& body);
Response error_response(const Error& error);
// For a person in a browser. The status is the error's own, unless one is given.
Response text_response(const Error& error, int status = 0);

// A client's connection.
struct Peer {
  Socket socket;
  std::optional<IpAddress> address = peer_address(*socket.raw);
};

// One request and the answer to it. A write that fails is not reported: `peer_gone` tells.
class Exchange {
 public:
  Exchange(const Peer& peer, Reader& reader, Head head);

  [[nodiscard]] const Head& head() const { return head_; }
  [[nodiscard]] const Peer& peer() const { return peer_; }
  [[nodiscard]] bool has_body() const { return !reader_.message_done(); }
  // Before `target` is used. What is only passed on need not be understood.
  Result<> parse_target();

  [[nodiscard]] const std::string& method() const { return head_.method; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Headers& headers() const { return head_.headers; }
  // Set on a Unix socket.
  [[nodiscard]] std::optional<uid_t> peer_user() const;
  [[nodiscard]] bool peer_gone() const;

  Task<Result<std::string>> read_body();
  // The next piece of a body of any size. Empty at its end.
  Task<Result<std::string>> read_some();

  // Either the whole answer at once...
  Task<> respond(Response response);
  // ...or piece by piece: `begin`, any number of `send`, then `end`. Without `end`, or if the
  // pieces do not add up to `length`, the client sees that the answer was cut off.
  Task<> begin(Headers headers, std::optional<std::uint64_t> length = {}, int status = 200,
               std::string first_bytes = {});
  Task<> send(std::string bytes);
  // Gives up on a client that has stopped reading for ten minutes.
  Task<> send_in_time(std::string bytes);
  // In place of that, a piece straight from a body of the same length. False if none was sent.
  Task<Result<bool>> send_from(Reader& body);
  Task<> end(std::string last_bytes);
  // ...or the status 101, after which the connection is the caller's.
  Task<std::shared_ptr<Stream>> take_over(Headers headers);
  void abort() const { peer_.socket.raw->abort(); }

  void close_afterwards() { head_.keep_alive = false; }

  [[nodiscard]] bool streaming() const { return streaming_; }

  // Whether the connection can carry another request.
  [[nodiscard]] bool reusable() const;

 private:
  [[nodiscard]] std::string status_lines(int status, const Headers& headers) const;
  [[nodiscard]] std::string as_chunk(std::string bytes);
  Task<> invite_body();
  Task<> write(std::string bytes) const;

  const Peer& peer_;
  Reader& reader_;
  Head head_;
  Target target_;
  bool streaming_ = false;
  bool answered_ = false;
  bool invited_ = false;
  bool bodiless_ = head_.method == "HEAD";
  std::optional<std::uint64_t> promised_bytes_;  // What the Content-Length still owes.
};

using Handler = std::function<Task<>(Exchange&)>;

// Serves for ever. With `tls`, plain HTTP is still served on the same port, but only to loopback.
// Each connection takes `tls` as it is then.
Task<> serve(Fd listener, Handler handler, std::function<std::optional<TlsContext>()> tls = {});

Task<> serve_connection(Fd connection, Handler handler, std::optional<TlsContext> tls = {});

// The two halves of that. The first secures the socket if its client begins a TLS handshake, and is
// false if that fails.
Task<bool> offer_tls(Socket& socket, const TlsContext& tls, TlsContext::ChooseProtocol choose = {});
// With `needs_tls`, a request without it is refused unless it comes from loopback.
Task<> serve_requests(Socket socket, Handler handler, bool needs_tls = false);

}  // namespace paddock::http
