// Streamable HTTP, and the older HTTP with one event stream.

#include <fmt/format.h>

#include "base/time_limit.h"
#include "features/connections/transport.h"
#include "net/event_stream.h"

namespace paddock {
namespace {

using ConnectionPtr = std::shared_ptr<http::Connection>;

// Servers close an idle connection after five seconds, and a call that meets that is lost.
constexpr auto max_socket_idle = 3s;

Error broken(const Error& error) {
  if (error.code == Code::too_large)
    return {Code::too_large, "it sent a message of over 8 MiB", "Ask it for less."};
  return {Code::unavailable, "the connection broke: " + error.cause, "Try again."};
}

Error unexpected(const http::Head& head) {
  return {head.status / 100 == 4 ? Code::invalid_argument : Code::unavailable,
          fmt::format("it answered {}, and not as an MCP server", head.status),
          "Check its url and its transport."};
}

// Empty at the stream's end.
Task<Result<EventStream::Event>> next_event(ConnectionPtr connection, EventStream& stream) {
  for (std::size_t bytes = 0; stream.events.empty();) {
    std::string piece;
    const auto more = co_await connection->body().read_some(piece);
    if (!more) co_return broken(more.error());
    if (!*more) co_return EventStream::Event{};
    CO_RETURN_IF_ERROR(stream.feed(piece));
    bytes += piece.size();
    if (bytes > 2 * max_upstream_message_bytes) co_return flood_error();
  }
  EventStream::Event event = std::move(stream.events.front());
  stream.events.pop_front();
  co_return event;
}

class Streamable final : public Transport, public std::enable_shared_from_this<Streamable> {
 public:
  explicit Streamable(Remote remote) : remote_(std::move(remote)) {}

  Task<Result<json::value>> send(json::object message, http::Headers headers,
                                 std::stop_token stop) override {
    const bool had_session = !session_.empty();
    if (had_session) headers.lines.emplace_back("Mcp-Session-Id", session_);
    WebRequest request{remote_.url, "POST", headers, to_text(message)};
    request.headers.lines.insert(
        request.headers.lines.end(),
        {{"Content-Type", "application/json"}, {"Accept", "application/json, text/event-stream"}});
    const auto opened = co_await remote_.open(std::move(request), take_idle(), stop);
    if (!opened) co_return opened.error();
    const http::Head& head = opened->head;
    if (head.status == 404 && had_session)
      co_return Error{Code::not_found, "its session has ended", "Try again."};
    if (message["method"] == "initialize")
      session_ = head.headers.find("Mcp-Session-Id").value_or("");
    if (!message.contains("id") || message["method"].is_null()) {
      spawn(recycle(shared_from_this(), opened->connection));
      co_return json::value();
    }
    if (head.status == 200 && head.headers.media_type() == "text/event-stream")
      co_return co_await follow(opened->connection, message["id"], std::move(headers), stop);

    const std::stop_callback on_stop(stop, [&] { opened->connection->abort(); });
    const auto body = co_await opened->connection->body().read_body(max_upstream_message_bytes);
    if (!body) co_return broken(body.error());
    keep(opened->connection);
    auto response = parse_json(*body);
    if (response && head.status < 500 &&
        (member(*response, "error").is_object() || member(*response, "id") == message["id"]))
      co_return response;
    co_return unexpected(head);
  }

  void close() override {
    if (!std::exchange(closed_, true) && !session_.empty()) spawn(end_session(shared_from_this()));
  }

  [[nodiscard]] bool closed() const override { return closed_; }

 private:
  // Null if the stream ends first.
  Task<Result<json::value>> await_response(ConnectionPtr connection, EventStream& stream,
                                           json::value id, http::Headers headers,
                                           std::stop_token stop) {
    const std::stop_callback on_stop(stop, [&] { connection->abort(); });
    for (int count = 0; count < max_upstream_noise; ++count) {
      const auto event = co_await next_event(connection, stream);
      if (!event) co_return event.error();
      if (event->data.empty()) co_return json::value();
      json::value message = parse_json(event->data).value_or(nullptr);
      if (member(message, "id") == id && member(message, "method").is_null()) {
        spawn(recycle(shared_from_this(), connection));
        co_return message;
      }
      if (const json::value answer = answer_to(message); answer.is_object())
        std::ignore = co_await send(answer.get_object(), headers, stop);
    }
    co_return flood_error();
  }

  // A server that numbers its events may end the stream, and expect to be asked for the rest.
  Task<Result<json::value>> follow(ConnectionPtr connection, json::value id, http::Headers headers,
                                   std::stop_token stop) {
    http::Headers plain = headers;
    plain.remove("Mcp-Session-Id");
    for (EventStream stream(max_upstream_message_bytes);;) {
      auto response = co_await await_response(connection, stream, id, plain, stop);
      if (!response || !response->is_null()) co_return response;
      if (stream.last_id.empty() || stop.stop_requested())
        co_return Error{Code::unavailable, "it ended its answer early", "Try again."};
      co_await sleep_for(Milliseconds(std::clamp<std::int64_t>(stream.retry_ms, 100, 10'000)));
      WebRequest request{remote_.url, "GET", headers};
      request.headers.lines.insert(
          request.headers.lines.end(),
          {{"Accept", "text/event-stream"}, {"Last-Event-ID", stream.last_id}});
      const auto opened = co_await remote_.open(std::move(request), nullptr, stop);
      if (!opened || opened->head.status != 200)
        co_return Error{Code::unavailable, "it ended its answer early, and did not resume it",
                        "Try again."};
      connection = opened->connection;
    }
  }

  static Task<> recycle(std::shared_ptr<Streamable> self, ConnectionPtr connection) {
    const Alarm time_limit(after(1s), [&] { connection->abort(); });
    if (co_await connection->body().read_body(chunk_bytes)) self->keep(connection);
  }

  static Task<> end_session(std::shared_ptr<Streamable> self) {
    const TimeLimit limit(5s);
    const WebRequest request{self->remote_.url, "DELETE", {{{"Mcp-Session-Id", self->session_}}}};
    std::ignore = co_await self->remote_.open(request, nullptr, limit.token());
  }

  void keep(const ConnectionPtr& connection) {
    if (idle_.size() < 8) idle_.emplace_back(connection, after(max_socket_idle));
  }

  ConnectionPtr take_idle() {
    std::erase_if(idle_, [](const auto& entry) {
      return entry.second < Clock::now() || !entry.first->reusable();
    });
    if (idle_.empty()) return nullptr;
    ConnectionPtr connection = std::move(idle_.back().first);
    idle_.pop_back();
    return connection;
  }

  Remote remote_;
  std::string session_;
  std::vector<std::pair<ConnectionPtr, Deadline>> idle_;
  bool closed_ = false;
};

Task<Result<std::string>> next_message(ConnectionPtr connection,
                                       std::shared_ptr<EventStream> stream) {
  auto event = co_await next_event(std::move(connection), *stream);
  if (!event) co_return event.error();
  co_return std::move(event->data);
}

Task<Result<>> post(Remote remote, std::string message, std::stop_token stop) {
  const WebRequest request{
      remote.url, "POST", {{{"Content-Type", "application/json"}}}, std::move(message)};
  const auto opened = co_await remote.open(request, nullptr, std::move(stop));
  if (!opened) co_return opened.error();
  co_return opened->head.status / 100 == 2 ? Result<>() : unexpected(opened->head);
}

}  // namespace

Task<Result<Remote::Opened>> Remote::open(WebRequest request, ConnectionPtr connection,
                                          std::stop_token stop) const {
  auto credentials = co_await authorize(std::nullopt, stop);
  for (bool renewed = false; credentials; renewed = true) {
    Result<ConnectionPtr> connected = std::exchange(connection, nullptr);
    if (!*connected) connected = co_await web.connect(url.origin, stop);
    if (!connected) co_return connected.error();
    const std::stop_callback on_stop(stop, [&] { (*connected)->abort(); });
    WebRequest signed_in = request;
    signed_in.headers.lines.insert(signed_in.headers.lines.end(), credentials->lines.begin(),
                                   credentials->lines.end());
    auto head = co_await (*connected)->send(on_the_wire(std::move(signed_in)));
    if (!head) co_return broken(head.error());
    if (head->status != 401 && head->status != 403) co_return Opened{*connected, std::move(*head)};

    const http::Headers refused = *credentials;
    if (head->status == 401 && !renewed) credentials = co_await authorize(refused, stop);
    if (credentials && credentials->lines == refused.lines)
      co_return explain(head->status, head->headers.find("WWW-Authenticate").value_or(""));
  }
  co_return credentials.error();
}

TransportPtr http_transport(Remote remote) {
  return std::make_shared<Streamable>(std::move(remote));
}

Task<Result<TransportPtr>> sse_transport(Remote remote, std::stop_token stop) {
  const WebRequest request{remote.url, "GET", {{{"Accept", "text/event-stream"}}}};
  const auto opened = co_await remote.open(request, nullptr, stop);
  if (!opened) co_return opened.error();
  if (opened->head.status != 200 || opened->head.headers.media_type() != "text/event-stream")
    co_return unexpected(opened->head);
  const ConnectionPtr connection = opened->connection;
  const std::stop_callback on_stop(stop, [&] { connection->abort(); });
  const auto stream = std::make_shared<EventStream>(max_upstream_message_bytes);
  const auto first = co_await next_event(connection, *stream);
  if (!first) co_return first.error();
  const auto endpoint = remote.url.resolve(first->data);
  if (first->name != "endpoint" || !endpoint ||
      endpoint->origin.text() != remote.url.origin.text()) {
    co_return Error{Code::unavailable, "it names no endpoint on its own origin",
                    "Check its url and its transport."};
  }
  remote.url = *endpoint;
  co_return pipe_transport({std::bind_front(&next_message, connection, stream),
                            std::bind_front(&post, remote), [connection] { connection->abort(); }});
}

}  // namespace paddock
