#include "frontends/rest/server.h"

#include "base/log.h"
#include "base/undo.h"
#include "crypto/base64.h"
#include "frontends/rest/openapi.h"
#include "frontends/rest/routes.h"
#include "net/hang_up_watch.h"
#include "net/websocket.h"

namespace paddock::rest {
namespace {

http::Response no_route(const http::Exchange& exchange, const Route& route) {
  const std::string what =
      exchange.method() + " " + quote(Target{exchange.target().segments}.text());
  auto response = http::error_response(
      {Code::not_found, "there is no route " + what, "See /v1/openapi.json for the routes."});
  if (!route.other_methods.empty()) {
    response.status = 405;
    response.headers.lines.emplace_back("Allow", join(route.other_methods, ", "));
  }
  return response;
}

// Whatever the Content-Type says, since `curl -d` gets it wrong. A browser cannot abuse that: it
// has no key to send.
Task<Result<json::value>> read_arguments(http::Exchange& exchange, json::object from_target) {
  const auto body = co_await exchange.read_body();
  if (!body) co_return body.error();
  if (trim(*body).empty()) co_return from_target;
  auto arguments = parse_json(*body);
  if (!arguments) co_return arguments;
  if (!arguments->is_object()) {
    co_return Error{Code::invalid_argument, "the body is not a JSON object",
                    "Send the arguments as one."};
  }
  for (auto& entry : from_target) arguments->get_object()[entry.key()] = std::move(entry.value());
  co_return arguments;
}

Task<> send_event(http::Exchange& exchange, wire::Event event) {
  if (!exchange.streaming()) co_await exchange.begin({{{"Content-Type", event_stream_type}}});
  const json::object line{{"event", event.kind}, {"data", to_base64(event.bytes.data)}};
  co_await exchange.send(to_text(line) + "\n");
}

// A sandbox chose these bytes, so no browser may run them as the gateway's page.
Task<> send_bytes(http::Exchange& exchange, wire::Event event) {
  if (!exchange.streaming()) {
    const auto size = event.kind == "size" ? parse_integer(event.bytes.data) : std::nullopt;
    co_await exchange.begin({{{"Content-Type", bytes_type},
                              {"Content-Disposition", "attachment"},
                              {"X-Content-Type-Options", "nosniff"}}},
                            size >= 0 ? std::optional<std::uint64_t>(size) : std::nullopt);
  }
  if (event.kind == "data") co_await exchange.send_in_time(std::move(event.bytes.data));
}

Task<std::shared_ptr<Stream>> accept_websocket(http::Exchange& exchange, Framing framing) {
  auto connection = co_await exchange.take_over(websocket::response_headers(exchange.headers()));
  if (framing == Framing::untouched) co_return connection;
  co_return websocket::over(std::move(connection), websocket::Role::server);
}

Task<> send_outcome(http::Exchange& exchange, Shape shape, Result<json::value> outcome) {
  if (exchange.streaming() && shape == Shape::duplex) co_return;
  if (!exchange.streaming()) {
    co_await exchange.respond(outcome ? http::json_response(200, *outcome)
                                      : http::error_response(outcome.error()));
  } else if (shape != Shape::gives_bytes) {
    json::object last;
    last[outcome ? "result" : "error"] =
        outcome ? std::move(*outcome) : encode_error(outcome.error());
    co_await exchange.end(to_text(std::move(last)) + "\n");
  } else if (outcome) {
    co_await exchange.end("");
  } else {
    log("a download was cut off: {}", outcome.error().cause);
    exchange.abort();
  }
}

}  // namespace

Task<> Server::serve(http::Exchange& exchange, Caller caller, Invoker invoke) {
  const auto& path = exchange.target().segments;
  if (exchange.method() == "GET" && path.size() == 2 && path[1] == "openapi.json") {
    return exchange.respond(http::json_response(200, openapi_document()));
  }
  if (exchange.method() == "DELETE" && path.size() == 3 && path[1] == "calls") {
    return exchange.respond(cancel(path[2], caller));
  }
  Route route = find_route(exchange.method(), exchange.target());
  if (route.operation == nullptr) return exchange.respond(no_route(exchange, route));
  return perform(exchange, *route.operation, std::move(route.arguments), std::move(caller),
                 std::move(invoke));
}

Task<> Server::perform(http::Exchange& exchange, const Operation& operation, json::object arguments,
                       Caller caller, Invoker invoke) {
  const std::stop_source stop;
  const auto entry = named_calls_.emplace(exchange.headers().find(call_header).value_or(""),
                                          std::pair(std::move(caller), stop));
  const Undo finish([&] { named_calls_.erase(entry); });

  const http::HangUpWatch watch(exchange);
  const Shape shape = operation.info.shape;
  // Bytes that nobody can take or give any more are not waited for.
  const std::stop_callback on_hang_up(watch.token(), [&] {
    if (shape != Shape::plain) stop.request_stop();
  });

  Observer observer{.stop = stop.get_token(),
                    .gone = watch.token(),
                    .quiet = exchange.headers().lists("Paddock-Quiet", "true")};
  observer.result_limit = std::max<std::int64_t>(
      parse_integer(exchange.headers().find(result_limit_header).value_or("")).value_or(0), 0);
  if (shape == Shape::takes_bytes)
    observer.body = std::bind_front(&http::Exchange::read_some, &exchange);
  if (shape == Shape::duplex && exchange.headers().lists("Upgrade", "websocket")) {
    observer.accept = std::bind_front(&accept_websocket, std::ref(exchange));
  } else if (shape == Shape::gives_bytes) {
    observer.on_event = std::bind_front(&send_bytes, std::ref(exchange));
  } else if (exchange.headers().find("Accept").value_or("").find(event_stream_type) !=
             std::string_view::npos) {
    observer.on_event = std::bind_front(&send_event, std::ref(exchange));
  }
  // Some clients put the key on every request.
  if (const auto key = exchange.headers().find(idempotency_header);
      key && std::ranges::count(operation.parameters, "idempotency_key", &Field::name) > 0) {
    arguments["idempotency_key"] = *key;
  }

  Result<json::value> outcome;
  if (shape == Shape::plain) {
    outcome = co_await read_arguments(exchange, std::move(arguments));
  } else {
    outcome = std::move(arguments);
  }
  if (outcome) outcome = co_await invoke(operation, std::move(*outcome), std::move(observer));
  co_await send_outcome(exchange, shape, std::move(outcome));
}

http::Response Server::cancel(const std::string& name, const Caller& caller) {
  const auto [first, last] = named_calls_.equal_range(name);
  for (auto call = first; call != last && !name.empty(); ++call) {
    if (call->second.first != caller) continue;
    call->second.second.request_stop();
    return http::json_response(200, json::object());
  }
  return http::error_response(
      {Code::not_found, "no call named " + quote(name) + " is running", "It may have finished."});
}

}  // namespace paddock::rest
