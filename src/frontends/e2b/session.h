#pragma once

#include "dispatch/dispatcher.h"
#include "features/shares/shares.h"
#include "net/http_server.h"
#include "sandboxes/sandboxes.h"

namespace paddock::e2b {

// The front end looks things up in these. It changes a sandbox only through the dispatcher.
struct Services {
  const Dispatcher& dispatcher;
  Accounts& accounts;
  const Signer& signer;
  Sandboxes& sandboxes;
  Shares& shares;
};

// Someone for whom operations are performed.
struct Session {
  const Services& services;
  Caller caller;

  [[nodiscard]] Task<Result<json::value>> call(std::string_view operation, json::object arguments,
                                               Observer observer = {}) const {
    return services.dispatcher.invoke(caller, operation_named(operation), std::move(arguments),
                                      std::move(observer));
  }
};

// For what happens to a sandbox while nobody asks.
inline Session owner_of(const Services& services, const SandboxRecord& record) {
  return {services, services.accounts.acting_for(record.workspace, record.owner)};
}

// A request to the control plane.
struct Request : Session {
  http::Exchange& exchange;
  Origin origin;         // That it was sent to.
  std::stop_token gone;  // Its client has hung up.
  Strings parts;         // What stands at the stars of its route.
  json::value body;      // An empty object if it has none.

  [[nodiscard]] std::string parameter(std::string_view name) const {
    return exchange.target().parameter(name);
  }
};

using Answer = Task<Result<http::Response>>;

struct Route {
  std::string_view pattern;  // Such as "POST /sandboxes/*/pause".
  std::function<Answer(Request&)> handle;
};

using Routes = std::vector<Route>;

// A request to a port of a sandbox, from someone who may use that.
struct Visit : Session {
  http::Exchange& exchange;
  SandboxPtr sandbox;

  [[nodiscard]] const SandboxRecord& record() const { return sandbox->record(); }
};

}  // namespace paddock::e2b
