#include "net/http_server.h"

#include <fmt/core.h>

#include <boost/beast/http/status.hpp>

#include "base/fields.h"
#include "base/loop.h"
#include "net/sockets.h"

namespace paddock::http {
namespace {

constexpr int max_connections = 4096;
constexpr auto first_head_limit = 30s;
constexpr auto idle_limit = 10min;
constexpr auto transfer_limit = 10min;

// Closing with unread input resets the connection, and the client may never see our answer.
Task<> drain(Descriptor& socket) {
  socket.finish();
  const Alarm time_limit(after(5s), [&] { socket.abort(); });
  std::string ignored;
  while ((co_await socket.read(ignored, chunk_bytes)).value_or(0) > 0) ignored.clear();
}

Task<Result<Head>> read_head(Descriptor& socket, Reader& reader, Clock::duration limit) {
  const Alarm time_limit(after(limit), [&] { socket.abort(); });
  co_return co_await reader.read_head();
}

Task<> serve_connection(Fd connection, const Handler& handler, Semaphore::Turn /*slot*/) {
  Descriptor socket(std::move(connection));
  Reader reader(socket, Reader::Kind::requests);
  for (Clock::duration limit = first_head_limit;; limit = idle_limit) {
    auto head = co_await read_head(socket, reader, limit);
    if (!head && head.error().code == Code::unavailable) co_return;
    auto target = head ? Target::parse(head->target) : Result<Target>(head.error());
    if (!target) {
      Exchange refusal(socket, reader, {}, {});
      co_await refusal.respond(error_response(target.error()));
      break;
    }
    Exchange exchange(socket, reader, std::move(*head), std::move(*target));
    co_await handler(exchange);
    if (!exchange.reusable()) break;
  }
  co_await drain(socket);
}

}  // namespace

Response json_response(int status, const json::value& body) {
  return {status, {{{"Content-Type", "application/json"}}}, to_text(body) + "\n"};
}

Response error_response(const Error& error) {
  auto response =
      json_response(http_status(error.code), json::object{{"error", encode_error(error)}});
  if (error.code == Code::unauthenticated) {
    response.headers.lines.emplace_back("WWW-Authenticate", R"(Bearer realm="paddock")");
  }
  return response;
}

Exchange::Exchange(Descriptor& socket, Reader& reader, Head head, Target target)
    : socket_(socket), reader_(reader), head_(std::move(head)), target_(std::move(target)) {}

std::optional<uid_t> Exchange::peer_user() const { return paddock::peer_user(socket_); }

bool Exchange::peer_gone() const { return peer_has_closed(socket_); }

bool Exchange::reusable() const { return answered_ && head_.keep_alive && reader_.message_done(); }

Task<> Exchange::invite_body() {
  if (!std::exchange(invited_, true) &&
      lowercase(headers().find("Expect").value_or("")) == "100-continue") {
    co_await write("HTTP/1.1 100 Continue\r\n\r\n");
  }
}

Task<Result<std::string>> Exchange::read_some() {
  co_await invite_body();
  const Alarm time_limit(after(transfer_limit), [&] { socket_.abort(); });
  std::string piece;
  if (auto more = co_await reader_.read_some(piece); !more) co_return more.error();
  co_return piece;
}

Task<Result<std::string>> Exchange::read_body() {
  if (reader_.announced_bytes() <= max_body_bytes) co_await invite_body();
  const Alarm time_limit(after(transfer_limit), [&] { socket_.abort(); });
  co_return co_await reader_.read_body(max_body_bytes);
}

std::string Exchange::status_lines(int status, const Headers& headers) const {
  namespace beast = boost::beast::http;
  const std::string_view reason = beast::obsolete_reason(beast::int_to_status(status));
  const bool stays_open = head_.keep_alive && reader_.message_done();
  return fmt::format("HTTP/1.1 {} {}\r\n{}X-Content-Type-Options: nosniff\r\nConnection: {}\r\n",
                     status, reason, headers.text(), stays_open ? "keep-alive" : "close");
}

Task<> Exchange::write(std::string bytes) {
  if (!co_await socket_.write(bytes)) socket_.abort();
}

Task<> Exchange::respond(Response response) {
  answered_ = true;
  const Alarm time_limit(after(transfer_limit), [&] { socket_.abort(); });
  co_await write(fmt::format("{}Content-Length: {}\r\n\r\n{}",
                             status_lines(response.status, response.headers), response.body.size(),
                             method() == "HEAD" ? std::string_view() : response.body));
}

Task<> Exchange::begin(Headers headers, std::optional<std::uint64_t> length, int status) {
  streaming_ = true;
  promised_bytes_ = length;
  if (length) {
    headers.lines.emplace_back("Content-Length", std::to_string(*length));
  } else if (head_.chunks_understood) {
    headers.lines.emplace_back("Transfer-Encoding", "chunked");
  } else {
    head_.keep_alive = false;  // An HTTP/1.0 client, as nginx is by default, reads to the end.
  }
  if (!headers.find("Cache-Control")) headers.lines.emplace_back("Cache-Control", "no-cache");
  headers.lines.emplace_back("X-Accel-Buffering", "no");
  co_await write(status_lines(status, headers) + "\r\n");
}

std::string Exchange::as_chunk(std::string bytes) {
  if (method() == "HEAD") return "";
  if (promised_bytes_) {
    // More would be read as the answer to the next request.
    bytes.resize(std::min<std::uint64_t>(bytes.size(), *promised_bytes_));
    *promised_bytes_ -= bytes.size();
  }
  if (promised_bytes_ || !head_.chunks_understood || bytes.empty()) return bytes;
  return fmt::format("{:x}\r\n", bytes.size()).append(bytes).append("\r\n");
}

Task<> Exchange::send(std::string bytes) { return write(as_chunk(std::move(bytes))); }

Task<> Exchange::end(std::string last_bytes) {
  std::string bytes = as_chunk(std::move(last_bytes));
  const bool has_body = method() != "HEAD";
  answered_ = !has_body || promised_bytes_.value_or(0) == 0;
  if (has_body && !promised_bytes_ && head_.chunks_understood) bytes += "0\r\n\r\n";
  return write(std::move(bytes));
}

Task<> serve(Fd listener, Handler handler) {
  Descriptor socket(std::move(listener));
  Semaphore slots(max_connections);
  while (true) {
    auto slot = co_await slots.acquire();
    spawn(serve_connection(co_await socket.accept(), handler, std::move(slot)));
  }
}

}  // namespace paddock::http
