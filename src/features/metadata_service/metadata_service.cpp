#include "features/metadata_service/metadata_service.h"

#include <algorithm>

#include "api/catalog.h"
#include "base/undo.h"
#include "frontends/mcp/http_transport.h"
#include "frontends/mcp/toolsets/toolsets.h"
#include "sandboxes/sandboxes.h"

namespace paddock {
namespace {

// What one sandbox has the service do.
struct MetadataUse {
  int connections = 0;
  Clock::time_point paid_until;  // Its requests so far have used up its share until then.
};

// Each request costs the gateway's one thread some time, and the audit an entry. Beyond a burst,
// a sandbox gets fifty a second.
Task<> wait_for_share(SandboxPtr sandbox) {
  constexpr auto price = 20ms;
  constexpr auto burst = 500 * price;
  Clock::time_point& paid_until = sandbox->feature_state<MetadataUse>().paid_until;
  paid_until = std::max(paid_until, Clock::now() - burst) + price;
  if (paid_until > Clock::now()) co_await sleep_for(paid_until - Clock::now());
}

Task<Result<json::value>> invoke_inside(const Dispatcher& dispatcher, Caller owner,
                                        SandboxPtr sandbox, const Operation& operation,
                                        json::value arguments, Observer observer) {
  arguments.as_object()["sandbox"] = sandbox->record().id;
  observer.from_inside = true;
  co_return co_await dispatcher.invoke(std::move(owner), operation, std::move(arguments),
                                       std::move(observer));
}

// A batch holds many calls.
Task<Result<json::value>> invoke_in_turn(const Dispatcher& dispatcher, Caller owner,
                                         SandboxPtr sandbox, const Operation& operation,
                                         json::value arguments, Observer observer) {
  co_await wait_for_share(sandbox);
  co_return co_await invoke_inside(dispatcher, std::move(owner), std::move(sandbox), operation,
                                   std::move(arguments), std::move(observer));
}

}  // namespace

MetadataService::MetadataService(const Dispatcher& dispatcher, const Accounts& accounts,
                                 const Registry& registry)
    : dispatcher_(dispatcher),
      accounts_(accounts),
      registry_(registry),
      mcp_(mcp::connections_toolset(mcp::UsedBy::sandbox)) {}

StringMap MetadataService::variables(const SandboxRecord& /*record*/) const {
  const std::string url = std::string("http://") + gateway_name;
  return {{"PADDOCK_IDENTITY_URL", url + "/token"}, {"PADDOCK_MCP_URL", url + "/mcp"}};
}

void MetadataService::serve(const std::string& sandbox_id, Fd& connection) {
  spawn(serve_connection(sandbox_id, std::move(connection)));
}

// A connection may outlast the channel that the guest opened for it, so they are counted here.
Task<> MetadataService::serve_connection(std::string sandbox_id, Fd connection) {
  constexpr int max_connections = 32;
  const SandboxPtr sandbox = registry_.with_id(sandbox_id);
  if (!sandbox) co_return;
  int& connections = sandbox->feature_state<MetadataUse>().connections;
  if (connections == max_connections) co_return;
  ++connections;
  const Undo count_down([&] { --connections; });
  co_await http::serve_connection(
      std::move(connection), std::bind_front(&MetadataService::serve_request, this, sandbox_id));
}

Task<> MetadataService::serve_mcp(SandboxPtr sandbox, http::Exchange& exchange) {
  // It is not trusted, and has many connections.
  if (exchange.head().length.value_or(exchange.has_body() ? UINT64_MAX : 0) > 5 * mib) {
    co_return co_await exchange.respond(http::error_response(
        {Code::too_large, "a message needs a Content-Length of up to 5 MiB", "Send less."}));
  }
  const Caller owner = accounts_.acting_for(sandbox->record().workspace, sandbox->record().owner);
  const SandboxHandle handle(sandbox);
  // Sessions go by key, and each sandbox has its own.
  Caller holder = owner;
  holder.key = sandbox->record().id;
  co_await mcp_.serve(exchange, holder,
                      std::bind_front(&invoke_in_turn, std::cref(dispatcher_), owner, sandbox));
}

Task<> MetadataService::serve_request(std::string sandbox_id, http::Exchange& exchange) {
  const SandboxPtr sandbox = registry_.with_id(sandbox_id);
  if (sandbox) co_await wait_for_share(sandbox);
  if (sandbox && exchange.parse_target() && exchange.target().segments == Strings{"mcp"})
    co_return co_await serve_mcp(sandbox, exchange);
  // Only POST, so that a server which fetches URLs for strangers cannot be made to fetch this one.
  if (!sandbox || !exchange.parse_target() || exchange.method() != "POST" ||
      exchange.target().segments != Strings{"token"}) {
    co_return co_await exchange.respond(
        http::text_response({Code::not_found, "there is nothing here",
                             R"(Use: curl -X POST "$PADDOCK_IDENTITY_URL?audience=NAME".)"}));
  }
  json::object arguments;
  for (const auto& [name, value] : exchange.target().query) arguments.emplace(name, value);
  const Caller owner = accounts_.acting_for(sandbox->record().workspace, sandbox->record().owner);
  const auto minted = co_await invoke_inside(
      dispatcher_, owner, sandbox, operation_named("sandbox_token"), std::move(arguments), {});
  if (!minted) co_return co_await exchange.respond(http::text_response(minted.error()));
  co_await exchange.respond(
      {200, {{{"Content-Type", "application/jwt"}}}, text_in(*minted, "token")});
}

}  // namespace paddock
