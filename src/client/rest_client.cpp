#include "client/rest_client.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "crypto/base64.h"
#include "frontends/rest/routes.h"
#include "net/http_server.h"
#include "net/websocket.h"

namespace paddock::rest {
namespace {

constexpr std::size_t max_idle_connections = 8;

Error lost(const Error& error) {
  return {Code::unavailable, "lost the connection to the gateway: " + error.cause,
          "A command runs on in its sandbox: list the jobs to find it."};
}

Task<Result<json::value>> read_whole(http::Reader& body, int status) {
  const auto text = co_await body.read_body(http::max_body_bytes);
  if (!text) co_return lost(text.error());
  auto value = parse_json(*text);
  if (value && status == 200) co_return value;
  if (value && member(*value, "error").is_object()) co_return decode_error(member(*value, "error"));
  co_return Error{Code::unavailable,
                  fmt::format("the server answered {} with {}", status, quote(*text)),
                  "Check that the URL is a Paddock gateway's."};
}

Task<Result<json::value>> read_events(http::Reader& body, const wire::EventSink& on_event) {
  Result<json::value> outcome = lost({.cause = "the answer ended early"});
  std::string buffer;
  while (buffer.size() < http::max_body_bytes &&
         (co_await body.read_some(buffer)).value_or(false)) {
    for (auto end = buffer.find('\n'); end != std::string::npos; end = buffer.find('\n')) {
      const json::value line =
          parse_json(std::string_view(buffer).substr(0, end)).value_or(nullptr);
      buffer.erase(0, end + 1);
      if (const auto kind = string_of(member(line, "event")); !kind.empty()) {
        auto bytes = from_base64(string_of(member(line, "data"))).value_or("");
        if (on_event) co_await on_event({std::string(kind), {std::move(bytes)}});
      } else if (member(line, "result").is_object()) {
        outcome = member(line, "result");
      } else {
        outcome = decode_error(member(line, "error"));
      }
    }
  }
  co_return outcome;
}

Task<Result<json::value>> read_bytes(http::Reader& body, const wire::EventSink& on_event) {
  while (true) {
    std::string piece;
    const auto more = co_await body.read_some(piece);
    if (!more) {
      co_return Error{Code::unavailable, "the download was cut off",
                      "Try again. The gateway's log may say why."};
    }
    if (!*more) co_return json::object();
    co_await on_event({"data", {std::move(piece)}});
  }
}

// Remembers whether the failure of a call was that of its own body.
Task<Result<std::string>> watched(const Source& body, std::optional<Error>& failure) {
  auto piece = co_await body();
  if (!piece) failure = piece.error();
  co_return piece;
}

}  // namespace

Task<Result<json::value>> Client::invoke(const Operation& operation, json::value arguments,
                                         Observer observer) {
  // Checked here too, because a path and a query cannot tell a string from a number.
  auto normal = operation.normalize(std::exchange(arguments, nullptr));
  if (!normal) co_return normal;
  auto request = request_for(operation, std::move(normal->get_object()));
  if (!request) co_return request.error();

  if (operation.info.shape != Shape::plain) {
    std::optional<Error> failure;
    if (observer.body)
      request->streamed_body = std::bind_front(&watched, observer.body, std::ref(failure));
    auto outcome = co_await exchange(std::move(*request), observer);
    if (observer.stop.stop_requested()) co_return call_cancelled();
    co_return failure ? *failure : std::move(outcome);
  }

  if (observer.result_limit > 0)
    request->headers.lines.emplace_back(result_limit_header, std::to_string(observer.result_limit));
  const auto name = std::make_shared<const std::string>(random_text(20));
  request->headers.lines.emplace_back(call_header, *name);
  const std::stop_callback on_stop(observer.stop, [&] { spawn(cancel(shared_from_this(), name)); });
  co_return co_await exchange(std::move(*request), {.on_event = std::move(observer.on_event)});
}

// The cancellation may overtake its call, so it is repeated for as long as that lasts.
Task<> Client::cancel(std::shared_ptr<Client> self, std::weak_ptr<const std::string> call) {
  while (!call.expired()) {
    const http::Request request{.method = "DELETE", .target = "/v1/calls/" + *call.lock()};
    if (co_await self->exchange(request, {})) co_return;
    co_await sleep_for(50ms);
  }
}

// A stop hangs up.
Task<Result<json::value>> Client::exchange(http::Request request, Observer observer) {
  const wire::EventSink& on_event = observer.on_event;
  std::erase_if(idle_, [](const auto& connection) { return !connection->reusable(); });
  std::unique_ptr<http::Connection> connection;
  if (idle_.empty()) {
    auto socket = co_await options_.connect();
    if (!socket) co_return socket.error();
    connection = std::make_unique<http::Connection>(std::move(*socket));
  } else {
    connection = std::move(idle_.back());
    idle_.pop_back();
  }

  auto& headers = request.headers.lines;
  headers.emplace_back("Host", options_.host);
  headers.emplace_back("Accept", fmt::format("application/json, {}", event_stream_type));
  if (!options_.key.empty()) headers.emplace_back("Authorization", "Bearer " + options_.key);
  if (observer.accept) {
    for (auto& line : websocket::request_headers()) headers.push_back(std::move(line));
  }
  const std::stop_callback on_stop(observer.stop, [&] { connection->abort(); });
  const auto head = co_await connection->send(std::move(request));
  if (!head) co_return lost(head.error());
  if (head->status == 101 && observer.accept) {
    const auto ours = co_await observer.accept(Framing::removed);
    co_await splice(ours, websocket::over(connection->take_over(), websocket::Role::client));
    co_return json::object();
  }
  const std::string type = head->headers.media_type();
  Result<json::value> outcome;
  if (type == event_stream_type) {
    outcome = co_await read_events(connection->body(), on_event);
  } else if (type == bytes_type && head->status == 200 && on_event) {
    outcome = co_await read_bytes(connection->body(), on_event);
  } else {
    outcome = co_await read_whole(connection->body(), head->status);
  }
  if (idle_.size() < max_idle_connections) idle_.push_back(std::move(connection));
  co_return outcome;
}

}  // namespace paddock::rest
