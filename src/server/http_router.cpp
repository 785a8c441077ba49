#include "server/http_router.h"

#include <algorithm>

#include "accounts/signed_calls.h"
#include "api/catalog.h"
#include "base/version.h"
#include "hosts/operator/protocol.h"
#include "net/websocket.h"
#include "server/public_files.h"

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

Task<> HttpRouter::serve_signed(http::Exchange& exchange, const std::string& token) {
  auto call = verify_call(services_.signer, services_.accounts, token);
  if (!call) return exchange.respond(http::error_response(call.error()));
  const Operation& operation = operation_named(call->operation);
  if (exchange.method() != operation.method()) {
    return exchange.respond(http::error_response(
        {Code::denied, "this URL is only for " + std::string(operation.method()),
         "Use the curl line that came with it."}));
  }
  return rest_.perform(exchange, operation, std::move(call->arguments), call->caller,
                       services_.dispatcher.invoker_for(call->caller));
}

Forwarded forwarded_of(const http::Headers& headers, const std::optional<IpAddress>& peer,
                       bool secure, const std::vector<IpRange>& trusted_proxies) {
  const bool trusted = peer && std::ranges::any_of(trusted_proxies, [&](const IpRange& range) {
                         return range.contains(*peer);
                       });
  const auto told = [&](const char* name) { return trusted ? headers.find(name) : std::nullopt; };
  const auto host = told("X-Forwarded-Host").value_or(headers.find("Host").value_or(""));
  const bool https = told("X-Forwarded-Proto").value_or(secure ? "https" : "http") == "https";
  Forwarded forwarded{{https ? "https" : "http", HostPort::parse(host).value_or(HostPort{})},
                      peer ? peer->text() : "127.0.0.1"};
  if (const auto earlier = told("X-Forwarded-For"))
    forwarded.client.insert(0, std::string(*earlier) + ", ");
  return forwarded;
}

Task<> HttpRouter::serve_key_set(http::Exchange& exchange) {
  const auto keys = co_await services_.identity.key_set();
  co_await exchange.respond(keys ? http::json_response(200, *keys)
                                 : http::error_response(keys.error()));
}

// Without an upgrade, it tells an operator which host it is.
Task<> HttpRouter::serve_operator(http::Exchange& exchange) {
  Sandboxes& sandboxes = services_.sandboxes;
  const auto joining =
      sandboxes.hosts.identify(exchange.headers().find("Authorization").value_or(""));
  if (!joining) co_return co_await exchange.respond(http::error_response(joining.error()));
  const HostRecord host = joining->second;
  if (!exchange.headers().lists("Upgrade", "websocket"))
    co_return co_await exchange.respond(
        http::json_response(200, {{"id", host.id}, {"name", host.name}, {"kind", host.kind}}));
  const http::Headers accepted = websocket::response_headers(exchange.headers());
  auto stream = websocket::over(co_await exchange.take_over(accepted), websocket::Role::server);
  co_await sandboxes.hosts.attend(joining->first, host, std::move(stream),
                                  std::bind_front(&Lifecycle::rejoin, &sandboxes.lifecycle));
}

// A share's name comes before any route, so that its origin can never reach one.
Task<> HttpRouter::handle(http::Exchange& exchange) {
  const http::Peer& peer = exchange.peer();
  Forwarded forwarded =
      forwarded_of(exchange.headers(), peer.address, peer.socket.secure(), trusted_proxies_);
  const std::string& host = forwarded.origin.authority.host;
  std::string label =
      std::ranges::count(names_, host) > 0 ? "" : services_.shares.addresses().label_in(host);
  if (label.empty()) return serve_own(exchange, std::move(forwarded));
  if (e2b::is_port_label(label))
    return services_.e2b.serve_host_name(exchange, label, std::move(forwarded));
  return services_.shares.serve_request(exchange, std::move(label), std::move(forwarded));
}

Task<> HttpRouter::serve_own(http::Exchange& exchange, Forwarded forwarded) {
  if (auto parsed = exchange.parse_target(); !parsed)
    return exchange.respond(http::error_response(parsed.error()));
  const auto& path = exchange.target().segments;
  const std::string_view first = path.empty() ? std::string_view() : path[0];
  // Load balancers probe by address.
  if (first == "healthz") {
    return exchange.respond(
        http::json_response(200, {{"status", "ok"}, {"version", paddock_version}}));
  }
  // Its token is all that a link needs, and any page may embed one.
  if (first == link_segment && path.size() == 3) return services_.links.serve(exchange, path[1]);
  if (e2b::is_signed_url(exchange)) return services_.e2b.serve_signed_url(exchange);
  if (auto allowed = check_host_and_origin(exchange.headers(), names_); !allowed) {
    return exchange.respond(e2b::is_request(exchange) ? e2b::error_response(allowed.error())
                                                      : http::error_response(allowed.error()));
  }
  if (e2b::is_request(exchange)) return services_.e2b.serve_request(exchange, std::move(forwarded));
  if (first == signed_call_segment && path.size() == 2) return serve_signed(exchange, path[1]);

  if (exchange.head().target == operator_protocol::route) return serve_operator(exchange);
  if (first == "auth") return services_.sign_in.serve(exchange);
  if (OAuthServer::takes(exchange.target()))
    return services_.oauth.serve(exchange, std::move(forwarded));
  if (first == ".well-known" && path.size() == 2) {
    if (path[1] == "openid-configuration")
      return exchange.respond(http::json_response(200, services_.identity.discovery()));
    if (path[1] == "jwks.json") return serve_key_set(exchange);
  }

  if (exchange.method() == "GET" || exchange.method() == "HEAD") {
    if (auto file = public_file("/" + join(Names(path.begin(), path.end()), "/")))
      return exchange.respond(std::move(*file));
  }
  return serve_keyed(exchange, forwarded);
}

Task<> HttpRouter::serve_metrics(http::Exchange& exchange, const Caller& caller) const {
  if (caller.workspace != default_workspace) {
    return exchange.respond(http::error_response({Code::denied, "metrics concern the whole gateway",
                                                  "Use a key of the workspace default."}));
  }
  return exchange.respond(
      {200, {{{"Content-Type", "text/plain; version=0.0.4"}}}, services_.metrics.text()});
}

Task<> HttpRouter::serve_keyed(http::Exchange& exchange, const Forwarded& forwarded) {
  const auto& path = exchange.target().segments;
  const std::string_view first = path.empty() ? std::string_view() : path[0];
  const bool is_metrics = first == "metrics" && path.size() == 1;

  const bool is_mcp = first == "mcp" && (path.size() == 1 || (path.size() == 2 && path[1].empty()));
  if (!is_mcp && !is_metrics && first != "v1") {
    return exchange.respond(http::error_response(
        {Code::not_found, "there is nothing here", "MCP is at /mcp, and REST below /v1."}));
  }

  const auto caller = is_mcp ? services_.oauth.identify(exchange, forwarded)
                             : services_.accounts.identify(exchange.headers().find("Authorization"),
                                                           exchange.peer_user());
  if (!caller && is_mcp)
    return exchange.respond(services_.oauth.challenge(exchange, forwarded, caller.error()));
  if (!caller) return exchange.respond(http::error_response(caller.error()));
  if (is_metrics) return serve_metrics(exchange, *caller);
  Invoker as_caller = services_.dispatcher.invoker_for(*caller);
  return is_mcp ? mcp_.serve(exchange, *caller, std::move(as_caller))
                : rest_.serve(exchange, *caller, std::move(as_caller));
}

}  // namespace paddock
