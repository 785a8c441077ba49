#pragma once

#include "features/connections/logins.h"
#include "features/connections/mcp_client.h"
#include "store/collection.h"

namespace paddock {

struct UpstreamTools {
  std::string version;
  json::array tools;  // Those that the connection allows.
};

// The workspaces' connections, and a session with each for every person who uses it.
class Broker : public LifecycleHooks {
 public:
  Broker(Store& store, Sandboxes& sandboxes, Vault& vault, Leases& leases, WebClient& web)
      : configs(store, "connection"),
        credentials(vault, leases, web),
        logins(credentials, web),
        sandboxes_(sandboxes),
        vault_(vault),
        leases_(leases),
        web_(web) {}

  // Adds one, or changes it. Its logins end if they would go elsewhere.
  Task<Result<ConnectionConfig>> put(std::string workspace, ConnectionConfig config);
  Task<Result<ConnectionConfig>> remove(std::string workspace, std::string name);

  // Gives a sandbox that starts the connections of that moment.
  void on_start(SandboxRecord& record) override;
  // Those that it was given, and that still exist.
  [[nodiscard]] std::vector<ConnectionConfig> of(const SandboxRecord& record) const;

  Task<Result<UpstreamTools>> list_tools(Caller caller, ConnectionConfig config,
                                         std::stop_token stop);
  Task<Result<json::value>> call_tool(Caller caller, ConnectionConfig config, std::string tool,
                                      json::object arguments, std::chrono::seconds timeout,
                                      std::stop_token stop);

  // Ends the sessions, and their calls, that have lost their connection or a credential, or are
  // idle.
  void revalidate();
  Task<> sweep();

  Collection<ConnectionConfig> configs;
  Credentials credentials;
  Logins logins;

 private:
  struct Session;
  class Use;

  [[nodiscard]] bool exists(const std::string& workspace, const ConnectionConfig& config) const;
  std::shared_ptr<Session> session_for(const Caller& caller, const ConnectionConfig& config);
  Task<Result<TransportPtr>> open(Caller caller, ConnectionConfig config, std::stop_token stop);

  Sandboxes& sandboxes_;
  Vault& vault_;
  Leases& leases_;
  WebClient& web_;
  std::map<std::string, std::shared_ptr<Session>> sessions_;
};

}  // namespace paddock
