#include "net/http_server.h"

#include <fmt/core.h>
#include <sys/socket.h>

#include <boost/beast/http/status.hpp>
#include <list>

#include "base/fields.h"
#include "base/loop.h"
#include "base/undo.h"
#include "net/sockets.h"

namespace paddock::http {
namespace {

constexpr int max_connections = 4096;
constexpr auto first_head_limit = 30s;
constexpr auto idle_limit = 10min;
constexpr auto transfer_limit = 10min;

// Connections that wait for their next request, the longest waiting first.
std::list<Stream*>& waiting_connections() {
  static std::list<Stream*> waiting;
  return waiting;
}

// Closing with unread input resets the connection, and the client may never see our answer.
Task<> drain(Stream& socket) {
  socket.finish();
  const Alarm time_limit(after(5s), [&] { socket.abort(); });
  std::string ignored;
  while ((co_await socket.read(ignored, chunk_bytes)).value_or(0) > 0) ignored.clear();
}

Task<Result<Head>> read_head(Stream& socket, Reader& reader, Clock::duration limit) {
  const Alarm time_limit(after(limit), [&] { socket.abort(); });
  auto& waiting = waiting_connections();
  const auto place = waiting.insert(waiting.end(), &socket);
  const Undo leave([&] { waiting.erase(place); });
  co_return co_await reader.read_head();
}

}  // namespace

Task<bool> offer_tls(Socket& socket, const TlsContext& tls, TlsContext::ChooseProtocol choose) {
  constexpr char handshake_record = 22;
  const Alarm time_limit(after(first_head_limit), [&] { socket.raw->abort(); });
  char first = 0;
  while (co_await socket.raw->readable() && ::recv(socket.raw->fd(), &first, 1, MSG_PEEK) < 0 &&
         errno == EAGAIN) {
  }
  if (first != handshake_record) co_return true;
  const auto stream = co_await tls.accept(socket.raw, std::move(choose));
  if (stream) socket.stream = *stream;
  co_return stream.has_value();
}

Response json_response(int status, const json::value& body) {
  return {status,
          {{{"Content-Type", "application/json"}, {"X-Content-Type-Options", "nosniff"}}},
          to_text(body) + "\n"};
}

Response text_response(const Error& error, int status) {
  return {status == 0 ? http_status(error.code) : status,
          {{{"Content-Type", "text/plain; charset=utf-8"},
            {"X-Content-Type-Options", "nosniff"},
            {"Cache-Control", "no-store"}}},
          "Paddock: " + error.text() + "\n"};
}

Response error_response(const Error& error) {
  auto response =
      json_response(http_status(error.code), json::object{{"error", encode_error(error)}});
  if (error.code == Code::unauthenticated) {
    response.headers.lines.emplace_back("WWW-Authenticate", R"(Bearer realm="paddock")");
  }
  return response;
}

Exchange::Exchange(const Peer& peer, Reader& reader, Head head)
    : peer_(peer), reader_(reader), head_(std::move(head)) {}

Result<> Exchange::parse_target() {
  auto target = Target::parse(head_.target);
  if (!target) return target.error();
  target_ = std::move(*target);
  return {};
}

std::optional<uid_t> Exchange::peer_user() const { return paddock::peer_user(*peer_.socket.raw); }

bool Exchange::peer_gone() const { return peer_has_closed(*peer_.socket.raw); }

bool Exchange::reusable() const {
  return answered_ && head_.keep_alive && reader_.message_done() && peer_.socket.raw->fd() >= 0;
}

Task<> Exchange::invite_body() {
  if (!std::exchange(invited_, true) &&
      lowercase(headers().find("Expect").value_or("")) == "100-continue") {
    co_await write("HTTP/1.1 100 Continue\r\n\r\n");
  }
}

Task<Result<std::string>> Exchange::read_some() {
  co_await invite_body();
  const Alarm time_limit(after(transfer_limit), [&] { abort(); });
  std::string piece;
  CO_RETURN_IF_ERROR(co_await reader_.read_some(piece));
  co_return piece;
}

Task<Result<std::string>> Exchange::read_body() {
  if (reader_.announced_bytes() <= max_body_bytes) co_await invite_body();
  const Alarm time_limit(after(transfer_limit), [&] { abort(); });
  co_return co_await reader_.read_body(max_body_bytes);
}

std::string Exchange::status_lines(int status, const Headers& headers) const {
  namespace beast = boost::beast::http;
  const std::string_view reason = beast::obsolete_reason(beast::int_to_status(status));
  const char* afterwards = head_.keep_alive && reader_.message_done() ? "keep-alive" : "close";
  return fmt::format("HTTP/1.1 {} {}\r\n{}Connection: {}\r\n", status, reason, headers.text(),
                     status == 101 ? "Upgrade" : afterwards);
}

Task<> Exchange::write(std::string bytes) const {
  if (!co_await peer_.socket.stream->write(bytes)) abort();
}

Task<> Exchange::respond(Response response) {
  answered_ = true;
  const Alarm time_limit(after(transfer_limit), [&] { abort(); });
  co_await write(fmt::format("{}Content-Length: {}\r\n\r\n{}",
                             status_lines(response.status, response.headers), response.body.size(),
                             method() == "HEAD" ? std::string_view() : response.body));
}

Task<> Exchange::begin(Headers headers, std::optional<std::uint64_t> length, int status,
                       std::string first_bytes) {
  streaming_ = true;
  bodiless_ = bodiless_ || status == 204 || status == 304;
  promised_bytes_ = length;
  if (length) {
    headers.lines.emplace_back("Content-Length", std::to_string(*length));
  } else if (head_.chunks_understood && !bodiless_) {
    headers.lines.emplace_back("Transfer-Encoding", "chunked");
  } else {
    head_.keep_alive = head_.keep_alive &&
                       bodiless_;  // An HTTP/1.0 client, as nginx is by default, reads to the end.
  }
  if (!headers.find("Cache-Control")) headers.lines.emplace_back("Cache-Control", "no-cache");
  headers.lines.emplace_back("X-Accel-Buffering", "no");
  co_await write(status_lines(status, headers) + "\r\n" + as_chunk(std::move(first_bytes)));
}

Task<std::shared_ptr<Stream>> Exchange::take_over(Headers headers) {
  streaming_ = true;
  co_await write(status_lines(101, headers) + "\r\n");
  co_return with_prefix(peer_.socket.stream, reader_.take_buffered());
}

std::string Exchange::as_chunk(std::string bytes) {
  if (bodiless_) return "";
  if (promised_bytes_) {
    // More would be read as the answer to the next request.
    bytes.resize(std::min<std::uint64_t>(bytes.size(), *promised_bytes_));
    *promised_bytes_ -= bytes.size();
  }
  if (promised_bytes_ || !head_.chunks_understood || bytes.empty()) return bytes;
  return chunk_of(bytes);
}

Task<> Exchange::send(std::string bytes) { return write(as_chunk(std::move(bytes))); }

Task<> Exchange::send_in_time(std::string bytes) {
  const Alarm time_limit(after(transfer_limit), [&] { abort(); });
  co_await send(std::move(bytes));
}

Task<Result<bool>> Exchange::send_from(Reader& body) {
  if (bodiless_ || promised_bytes_.value_or(0) < chunk_bytes) co_return false;
  const Alarm time_limit(after(transfer_limit), [&] { abort(); });
  const Passed passed = co_await body.pass_some(*peer_.socket.stream);
  promised_bytes_ = promised_bytes_.value_or(0) - passed.bytes;
  if (passed.read_failed || passed.write_failed)
    co_return Error{Code::unavailable, "the connection closed", "Try again."};
  co_return passed.bytes > 0;
}

Task<> Exchange::end(std::string last_bytes) {
  std::string bytes = as_chunk(std::move(last_bytes));
  answered_ = bodiless_ || promised_bytes_.value_or(0) == 0;
  if (!bodiless_ && !promised_bytes_ && head_.chunks_understood) bytes += "0\r\n\r\n";
  return write(std::move(bytes));
}

Task<> serve_connection(Fd connection, Handler handler, std::optional<TlsContext> tls) {
  Socket socket{std::make_shared<Descriptor>(std::move(connection))};
  if (tls && !co_await offer_tls(socket, *tls)) co_return;
  co_await serve_requests(std::move(socket), std::move(handler), tls && !tls->is_optional());
}

Task<> serve_requests(Socket socket, Handler handler, bool needs_tls) {
  const Peer peer{std::move(socket)};
  const bool lacks_tls =
      needs_tls && !peer.socket.secure() && peer.address && !peer.address->is_loopback();
  Stream& stream = *peer.socket.stream;
  Reader reader(stream, Reader::Kind::requests);
  for (Clock::duration limit = first_head_limit;; limit = idle_limit) {
    auto head = co_await read_head(stream, reader, limit);
    if (!head && head.error().code == Code::unavailable) co_return;
    if (lacks_tls)
      head =
          Error{Code::invalid_argument, "this port speaks HTTPS", "Begin the URL with https://."};
    if (!head) {
      Exchange refusal(peer, reader, {});
      co_await refusal.respond(error_response(head.error()));
      break;
    }
    Exchange exchange(peer, reader, std::move(*head));
    co_await handler(exchange);
    if (!exchange.reusable()) break;
  }
  co_await drain(stream);
}

Task<> serve(Fd listener, Handler handler, std::function<std::optional<TlsContext>()> tls) {
  Descriptor socket(std::move(listener));
  Semaphore slots(max_connections);
  while (true) {
    // Idle connections must not keep everyone else out.
    while (slots.busy()) {
      if (!waiting_connections().empty()) waiting_connections().front()->abort();
      co_await sleep_for(1ms);
    }
    auto slot = co_await slots.acquire();
    Fd connection = co_await socket.accept();
    spawn(holding(serve_connection(std::move(connection), handler, tls ? tls() : std::nullopt),
                  std::move(slot)));
  }
}

}  // namespace paddock::http
