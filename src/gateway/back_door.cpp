#include "gateway/back_door.h"

#include <algorithm>

#include "base/undo.h"
#include "mcp/http_transport.h"
#include "mcp/toolsets/toolsets.h"
#include "operations/catalog.h"
#include "secrets/leased_jobs.h"

namespace paddock {
namespace {

// Each request costs the gateway's one thread some time, and the audit an entry. Beyond a burst,
// a sandbox gets fifty a second.
Task<> wait_for_share(SandboxPtr sandbox) {
  constexpr auto price = 20ms;
  constexpr auto burst = 500 * price;
  Clock::time_point& paid_until = sandbox->inside.paid_until;
  paid_until = std::max(paid_until, Clock::now() - burst) + price;
  if (paid_until > Clock::now()) co_await sleep_for(paid_until - Clock::now());
}

Task<Result<json::value>> invoke_inside(const Services& services, Caller owner, SandboxPtr sandbox,
                                        const Operation& operation, json::value arguments,
                                        Observer observer) {
  arguments.as_object()["sandbox"] = sandbox->record.id;
  observer.from_inside = true;
  co_return co_await invoke(services, std::move(owner), operation, std::move(arguments),
                            std::move(observer));
}

// A batch holds many calls.
Task<Result<json::value>> invoke_in_turn(const Services& services, Caller owner, SandboxPtr sandbox,
                                         const Operation& operation, json::value arguments,
                                         Observer observer) {
  co_await wait_for_share(sandbox);
  co_return co_await invoke_inside(services, std::move(owner), std::move(sandbox), operation,
                                   std::move(arguments), std::move(observer));
}

Task<> serve_mcp(const Services& services, SandboxPtr sandbox, http::Exchange& exchange) {
  static mcp::HttpTransport transport(mcp::connections_toolset(true));
  // It is not trusted, and has many connections.
  if (exchange.head().length.value_or(exchange.has_body() ? UINT64_MAX : 0) > 5 * mib) {
    co_return co_await exchange.respond(http::error_response(
        {Code::too_large, "a message needs a Content-Length of up to 5 MiB", "Send less."}));
  }
  const Caller owner =
      services.accounts.acting_for(sandbox->record.workspace, sandbox->record.owner);
  const Visit visit(sandbox);
  // Sessions go by key, and each sandbox has its own.
  Caller holder = owner;
  holder.key = sandbox->record.id;
  co_await transport.serve(exchange, holder,
                           std::bind_front(&invoke_in_turn, std::cref(services), owner, sandbox));
}

Task<> handle(const Services& services, std::string sandbox_id, http::Exchange& exchange) {
  const SandboxPtr sandbox = services.sandboxes.registry.with_id(sandbox_id);
  if (sandbox) co_await wait_for_share(sandbox);
  if (sandbox && exchange.parse_target() && exchange.target().segments == Strings{"mcp"})
    co_return co_await serve_mcp(services, sandbox, exchange);
  // Only POST, so that a server which fetches URLs for strangers cannot be made to fetch this one.
  if (!sandbox || !exchange.parse_target() || exchange.method() != "POST" ||
      exchange.target().segments != Strings{"token"}) {
    co_return co_await exchange.respond(
        http::text_response({Code::not_found, "there is nothing here",
                             R"(Use: curl -X POST "$PADDOCK_IDENTITY_URL?audience=NAME".)"}));
  }
  json::object arguments;
  for (const auto& [name, value] : exchange.target().query) arguments.emplace(name, value);
  const Caller owner =
      services.accounts.acting_for(sandbox->record.workspace, sandbox->record.owner);
  const auto minted = co_await invoke_inside(
      services, owner, sandbox, operation_named("sandbox_token"), std::move(arguments), {});
  if (!minted) co_return co_await exchange.respond(http::text_response(minted.error()));
  co_await exchange.respond(
      {200, {{{"Content-Type", "application/jwt"}}}, text_in(*minted, "token")});
}

// One step at a time and only for the latest state, however often the guest changes that.
Task<> attend_to_setup(const Services& services, SandboxPtr sandbox) {
  const Undo done([&] { sandbox->inside.attending_to_setup = false; });
  while (std::exchange(sandbox->inside.setup_changed, false)) {
    const wire::SetupState state = sandbox->setup;
    if (!sandbox->record.created && (state.phase == "starting" || state.phase == "ready")) {
      std::ignore = co_await services.sandboxes.amend(sandbox, [](SandboxRecord& record) {
        record.created = true;
        return Result<>();
      });
    }
    if (!state.awaits.empty() && state.awaits == sandbox->setup.awaits)
      co_await run_leased_hook(services.sandboxes, services.leases, sandbox, state.awaits);
  }
}

void on_setup(const Services& services, const SandboxPtr& sandbox) {
  sandbox->inside.setup_changed = true;
  if (!std::exchange(sandbox->inside.attending_to_setup, true))
    spawn(attend_to_setup(services, sandbox));
}

// A connection may outlast the channel that the guest opened for it, so they are counted here.
Task<> serve(const Services& services, std::string sandbox_id, Fd connection) {
  constexpr int max_connections = 32;
  const SandboxPtr sandbox = services.sandboxes.registry.with_id(sandbox_id);
  if (!sandbox || sandbox->inside.connections == max_connections) co_return;
  ++sandbox->inside.connections;
  const Undo count_down([&] { --sandbox->inside.connections; });
  co_await http::serve_connection(std::move(connection),
                                  std::bind_front(&handle, std::cref(services), sandbox_id));
}

}  // namespace

GuestLinks::Amenities back_door(const Services& services, SecretProxy& proxy) {
  StringMap environment{{"PADDOCK_IDENTITY_URL", std::string("http://") + gateway_name + "/token"},
                        {"PADDOCK_MCP_URL", std::string("http://") + gateway_name + "/mcp"}};
  // Vite refuses a Host that it was not told of.
  if (const std::string& domain = services.shares.addresses().base.authority.host;
      domain != "localhost") {
    environment["__VITE_ADDITIONAL_SERVER_ALLOWED_HOSTS"] = "." + domain;
  }
  return {std::move(environment),
          [&services](const std::string& sandbox_id, Fd connection) {
            spawn(serve(services, sandbox_id, std::move(connection)));
          },
          std::bind_front(&SecretProxy::intercept, &proxy),
          std::bind_front(&on_setup, std::cref(services)),
          std::bind_front(&Vault::check_standing, &services.vault),
          [&services](const std::string& sandbox_id, std::string_view address,
                      const Result<>& outcome) {
            if (const SandboxPtr sandbox = services.sandboxes.registry.with_id(sandbox_id))
              note_dial(sandbox->destinations, address, outcome);
          }};
}

}  // namespace paddock
