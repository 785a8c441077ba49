#pragma once

#include "dispatch/dispatcher.h"
#include "frontends/mcp/http_transport.h"
#include "sandboxes/guest_services.h"
#include "sandboxes/registry.h"

namespace paddock {

// What the programs in a sandbox may ask of the gateway: ID tokens, and the tools of connections.
// The connection says which sandbox it is, so they need no credential.
class MetadataService : public GuestServices {
 public:
  MetadataService(const Dispatcher& dispatcher, const Accounts& accounts, const Registry& registry);

  [[nodiscard]] StringMap variables(const SandboxRecord& record) const override;
  void serve(const std::string& sandbox_id, Fd& connection) override;

 private:
  Task<> serve_connection(std::string sandbox_id, Fd connection);
  Task<> serve_request(std::string sandbox_id, http::Exchange& exchange);
  Task<> serve_mcp(SandboxPtr sandbox, http::Exchange& exchange);

  const Dispatcher& dispatcher_;
  const Accounts& accounts_;
  const Registry& registry_;
  mcp::HttpTransport mcp_;
};

}  // namespace paddock
