#include "gateway/front_door.h"

#include <algorithm>

#include "access/signed_calls.h"
#include "base/version.h"
#include "operations/catalog.h"

namespace paddock {

Result<> check_host_and_origin(const http::Headers& headers,
                               const std::vector<std::string>& names) {
  const auto is_ours = [&](const std::string& host) {
    return host == "localhost" || host == "127.0.0.1" || host == "::1" ||
           std::ranges::count(names, host) > 0;
  };
  const auto refuse = [](std::string_view header, std::string_view value) {
    return Error{Code::denied,
                 "the " + std::string(header) + " " + quote(value) + " is not this gateway's",
                 "Use localhost, or set gateway.public_url to the address that clients use."};
  };

  const auto host = headers.find("Host").value_or("");
  if (const auto place = HostPort::parse(host); !place || !is_ours(place->host)) {
    return refuse("Host", host);
  }
  if (const auto text = headers.find("Origin")) {
    const auto origin = Origin::parse(*text);
    if (!origin || !is_ours(origin->authority.host)) return refuse("Origin", *text);
  }
  return {};
}

Task<> FrontDoor::serve_signed(http::Exchange& exchange, const std::string& token) {
  auto call = verify_call(services_.signer, token);
  if (!call) return exchange.respond(http::error_response(call.error()));
  const Operation& operation = operation_named(call->operation);
  if (exchange.method() != operation.method()) {
    return exchange.respond(http::error_response(
        {Code::denied, "this URL is only for " + std::string(operation.method()),
         "Use the curl line that came with it."}));
  }
  return rest_.perform(exchange, operation, std::move(call->arguments), call->caller,
                       std::bind_front(&invoke, std::cref(services_), call->caller));
}

Task<> FrontDoor::handle(http::Exchange& exchange) {
  const auto& path = exchange.target().segments;
  const std::string_view first = path.empty() ? std::string_view() : path[0];
  // Load balancers probe by address.
  if (first == "healthz") {
    return exchange.respond(
        http::json_response(200, {{"status", "ok"}, {"version", paddock_version}}));
  }
  if (auto allowed = check_host_and_origin(exchange.headers(), names_); !allowed) {
    return exchange.respond(http::error_response(allowed.error()));
  }
  if (first == signed_call_segment && path.size() == 2) return serve_signed(exchange, path[1]);

  // This includes /.well-known, which clients probe for OAuth after a 401.
  const bool is_mcp = first == "mcp" && (path.size() == 1 || (path.size() == 2 && path[1].empty()));
  if (!is_mcp && first != "v1") {
    return exchange.respond(http::error_response(
        {Code::not_found, "there is nothing here", "MCP is at /mcp, and REST below /v1."}));
  }

  const auto caller =
      keys_.identify(exchange.headers().find("Authorization"), exchange.peer_user());
  if (!caller) return exchange.respond(http::error_response(caller.error()));
  Invoker as_caller = std::bind_front(&invoke, std::cref(services_), *caller);
  return is_mcp ? mcp_.serve(exchange, *caller, std::move(as_caller))
                : rest_.serve(exchange, *caller, std::move(as_caller));
}

}  // namespace paddock
