#include "rest/server.h"

#include "base/undo.h"
#include "crypto/base64.h"
#include "rest/openapi.h"
#include "rest/routes.h"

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

  Observer observer{.stop = stop.get_token()};
  if (exchange.headers().find("Accept").value_or("").find(event_stream_type) !=
      std::string_view::npos) {
    observer.on_event = std::bind_front(&send_event, std::ref(exchange));
  }
  auto outcome = co_await read_arguments(exchange, std::move(arguments));
  if (outcome) outcome = co_await invoke(operation, std::move(*outcome), std::move(observer));

  if (exchange.streaming()) {
    json::object last;
    last[outcome ? "result" : "error"] =
        outcome ? std::move(*outcome) : encode_error(outcome.error());
    co_await exchange.end(to_text(std::move(last)) + "\n");
  } else {
    co_await exchange.respond(outcome ? http::json_response(200, *outcome)
                                      : http::error_response(outcome.error()));
  }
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
