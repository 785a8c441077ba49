#include "frontends/e2b/server.h"

#include <algorithm>

#include "builtin_images/recipes.h"
#include "frontends/e2b/ports.h"
#include "frontends/e2b/routes.h"
#include "frontends/e2b/tokens.h"
#include "frontends/e2b/volumes.h"
#include "net/hang_up_watch.h"

namespace paddock::e2b {
namespace {

constexpr auto sandbox_header = "E2b-Sandbox-Id";
constexpr auto key_header = "X-API-Key";
constexpr auto volume_content_segment = "volumecontent";

std::string_view first_segment(const http::Exchange& exchange) {
  const Strings& path = exchange.target().segments;
  return path.empty() ? std::string_view() : path[0];
}

// Gives what stands at the pattern's stars.
std::optional<Strings> match(std::string_view pattern, const http::Exchange& exchange) {
  const Strings& path = exchange.target().segments;
  const Names wanted = split(pattern.substr(pattern.find('/')), '/');
  if (!pattern.starts_with(exchange.method() + " ") || wanted.size() != path.size())
    return std::nullopt;
  Strings parts;
  for (std::size_t at = 0; at < path.size(); ++at) {
    if (wanted[at] == "*") parts.push_back(path[at]);
    if (wanted[at] != "*" && wanted[at] != path[at]) return std::nullopt;
  }
  return parts;
}

Result<Caller> identify(const Accounts& accounts, const http::Headers& headers) {
  if (const auto key = headers.find(key_header))
    return accounts.identify("Bearer " + std::string(*key), {});
  if (const auto authorization = headers.find("Authorization"))
    return accounts.identify(authorization, {});
  return Error{Code::unauthenticated, "no API key was sent", "`paddock setup e2b` prints one."};
}

}  // namespace

bool is_request(const http::Exchange& exchange) {
  static const Names own{"sandboxes", "v2",      "v3",           "templates",           "snapshots",
                         "volumes",   "secrets", upload_segment, volume_content_segment};
  const std::string_view first = first_segment(exchange);
  return exchange.headers().find(sandbox_header) || std::ranges::count(own, first) > 0 ||
         (exchange.headers().find(key_header) && first != "v1" && first != "mcp" && !first.empty());
}

bool is_signed_url(const http::Exchange& exchange) {
  return exchange.target().segments == Strings{"files"} && !exchange.headers().find(sandbox_header);
}

bool is_port_label(std::string_view label) {
  const auto dash = label.find('-');
  return dash != std::string_view::npos && parse_integer(label.substr(0, dash));
}

Server::Server(Services services, std::string folder, std::int64_t disk_reserve)
    : services_(services), builds_(services_, std::move(folder), disk_reserve) {
  for (const Routes& more :
       {creation_routes(), lifecycle_routes(), listing_routes(), metric_routes(), template_routes(),
        builds_.routes(), volume_routes(), secret_routes()})
    routes_.insert(routes_.end(), more.begin(), more.end());
}

void Server::start() {
  spawn(sample_metrics(services_));
  spawn(remove_idle_volume_helpers(services_));
  spawn(builds_.forget_old());
}

StringMap Server::variables(const SandboxRecord& record) const {
  const auto settings = settings_of(record);
  if (!settings) return {};
  return {{e2b_variable, "true"},
          {"E2B_SANDBOX_ID", secret_id(services_.signer, record)},
          {"E2B_TEMPLATE_ID", settings->template_id}};
}

Answer Server::answer(http::Exchange& exchange, Origin origin) {
  if (const auto token = match(std::string("PUT /") + upload_segment + "/*", exchange)) {
    CO_RETURN_IF_ERROR(co_await builds_.uploads.receive(exchange, token->front()));
    co_return http::Response{200};
  }
  const auto caller = identify(services_.accounts, exchange.headers());
  if (!caller) co_return caller.error();
  auto body = co_await read_json(exchange);
  if (!body) co_return body.error();
  for (const Route& route : routes_) {
    auto parts = match(route.pattern, exchange);
    if (!parts) continue;
    const http::HangUpWatch watch(exchange);
    Request request{{services_, *caller}, exchange,          origin,
                    watch.token(),        std::move(*parts), std::move(*body)};
    co_return co_await route.handle(request);
  }
  co_return not_offered(
      one_line(exchange.method() + " " + Target{exchange.target().segments}.text(), 200),
      "The manual's page \"Coming from E2B\" says what it does.");
}

Task<> Server::serve_control_plane(http::Exchange& exchange, Origin origin) {
  auto response = co_await answer(exchange, std::move(origin));
  co_await exchange.respond(response ? std::move(*response) : error_response(response.error()));
}

Task<> Server::serve_request(http::Exchange& exchange, Forwarded forwarded) {
  if (const auto id = exchange.headers().find(sandbox_header)) {
    const auto port = exchange.headers().find("E2b-Sandbox-Port");
    return serve_port(services_, exchange,
                      {std::string(*id), port ? parse_integer(*port).value_or(0) : envd_port},
                      std::move(forwarded));
  }
  if (first_segment(exchange) == volume_content_segment)
    return serve_volume_content(services_, exchange);
  return serve_control_plane(exchange, std::move(forwarded.origin));
}

Task<> Server::serve_signed_url(http::Exchange& exchange) {
  return serve_signed_files(services_, exchange, services_.sandboxes.registry.all());
}

Task<> Server::serve_host_name(http::Exchange& exchange, std::string_view label,
                               Forwarded forwarded) {
  const auto dash = label.find('-');
  return serve_port(
      services_, exchange,
      {std::string(label.substr(dash + 1)), parse_integer(label.substr(0, dash)).value_or(0)},
      std::move(forwarded));
}

}  // namespace paddock::e2b
