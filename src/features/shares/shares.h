#pragma once

#include "accounts/accounts.h"
#include "accounts/signer.h"
#include "dispatch/call.h"
#include "egress/http_relay.h"
#include "features/shares/share_address.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

struct Share {
  std::int64_t port = 0;
  std::string label;  // The first part of its host name.
  bool is_private = false;

  static void describe(Fields<Share>& fields);
};

enum class ShareAccess : std::uint8_t { public_to_all, private_to_workspace };

// Forks do not inherit them.
std::vector<Share> shares_of(const SandboxRecord& record);

// Who sent a request, and to what, as far as a trusted proxy has told.
struct Forwarded {
  Origin origin;
  std::string client;  // Addresses, for X-Forwarded-For.
};

// A server in a sandbox.
struct PortServer {
  std::int64_t port = 0;
  std::string label;  // Requests with the same one share connections.
  bool speaks_tls = false;
  std::string host_header;  // In place of the request's.
};

// Ports of sandboxes on host names of their own.
class Shares : public LifecycleHooks, public GuestServices {
 public:
  Shares(Sandboxes& sandboxes, Accounts& accounts, const Signer& signer, ShareAddresses addresses)
      : sandboxes_(sandboxes),
        accounts_(accounts),
        signer_(signer),
        addresses_(std::move(addresses)) {}

  // Once the sandboxes are loaded.
  void load();

  [[nodiscard]] const ShareAddresses& addresses() const { return addresses_; }
  // Lets a browser into a private share, for as long as the caller's own key would.
  [[nodiscard]] std::string sign_in_url(const Share& share, const Caller& caller) const;

  // A port that is shared already keeps its URL, and its access unless one is given.
  Task<Result<Share>> open(SandboxPtr sandbox, std::int64_t port,
                           std::optional<ShareAccess> access);
  // Gives whether it was shared. Its connections are cut.
  Task<Result<bool>> close(SandboxPtr sandbox, std::int64_t port);

  Task<> serve_request(http::Exchange& exchange, std::string label, Forwarded forwarded);

  // For a request that has been let in otherwise. It fails only while nothing has been answered.
  Task<Result<>> pass_to_port(http::Exchange& exchange, http::Headers headers, SandboxPtr sandbox,
                              PortServer server, Forwarded forwarded);

  void on_change(const SandboxRecord& before, const SandboxRecord& after) override;
  void add_to_view(const SandboxRecord& record, const Call& call, SandboxView& view) const override;
  [[nodiscard]] StringMap variables(const SandboxRecord& record) const override;

 private:
  // A share that is in use.
  struct Traffic {
    std::stop_source cut;
    std::vector<std::unique_ptr<Upstream>> idle;
    Clock::time_point last_used;
  };

  // Empty for a request that may not enter. Otherwise, a stop that comes when it may no longer.
  [[nodiscard]] std::optional<std::stop_token> admit_request(http::Headers& headers,
                                                             const SandboxRecord& record,
                                                             const Share& share,
                                                             const Origin& origin) const;
  [[nodiscard]] http::Response sign_in(const http::Exchange& exchange, const Share& share,
                                       const Origin& origin) const;
  Task<Result<>> pass_on(http::Exchange& exchange, http::Headers headers, SandboxPtr sandbox,
                         PortServer server, Forwarded forwarded, std::stop_token revoked);
  Task<Result<std::unique_ptr<Upstream>>> connect(const SandboxHandle& handle, PortServer server,
                                                  std::stop_token stop) const;
  std::shared_ptr<Traffic> traffic_of(const std::string& label);
  Task<> retire(std::string label, std::shared_ptr<Traffic> traffic);
  void cut(const std::string& label);

  Sandboxes& sandboxes_;
  Accounts& accounts_;
  const Signer& signer_;
  ShareAddresses addresses_;
  StringMap sandbox_by_label_;
  std::map<std::string, std::shared_ptr<Traffic>> traffic_;
};

}  // namespace paddock
