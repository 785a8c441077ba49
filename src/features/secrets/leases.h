#pragma once

#include <list>

#include "accounts/audit.h"
#include "accounts/keyring.h"
#include "api/secrets.h"
#include "features/secrets/proxy_authority.h"
#include "features/secrets/vault.h"
#include "sandboxes/sandboxes.h"
#include "wire/guest_protocol.h"

namespace paddock {

// A secret that a command of the gateway's machine gives at each use. Only the settings define one.
struct Resolver {
  std::string command;
  Strings hosts;  // To which the gateway itself may send it.
  Strings workspaces{default_workspace};
};
using Resolvers = std::map<std::string, Resolver>;

struct SecretRequest {
  std::string name;
  SecretMode mode = SecretMode::proxy;
  // For a managed command: the secret need not exist, and a placeholder stands in where it can.
  bool by_default = false;
};

enum class Requested : std::uint8_t { by_caller, by_default };

// From NAME, which asks for the proxy, or NAME:MODE.
Result<std::vector<SecretRequest>> parse_secret_requests(const Strings& texts,
                                                         Requested how = Requested::by_caller);

// Secrets that one job has, for as long as this lasts.
class Lease {
 public:
  Lease(SandboxPtr sandbox, std::string job) : handle_(std::move(sandbox)), job_(std::move(job)) {}
  Lease(const Lease&) = delete;
  Lease& operator=(const Lease&) = delete;
  ~Lease() { handle_.sandbox()->exposing_jobs.erase(job_); }

  std::map<std::string, Secret> by_placeholder;

 private:
  SandboxHandle handle_;
  std::string job_;
};

// The one way by which a secret leaves the vault.
class Leases {
 public:
  Leases(const Profiles& profiles, Registry& registry, Vault& vault, const Keyring& keyring,
         ProxyAuthority& authority, Audit& audit, Resolvers resolvers)
      : profiles_(profiles),
        registry_(registry),
        vault_(vault),
        keyring_(keyring),
        authority_(authority),
        audit_(audit),
        resolvers_(std::move(resolvers)) {}

  // Judges and audits each wish, and changes the job so that it gets them. Null if it gets none.
  Task<Result<std::shared_ptr<Lease>>> grant(Caller caller, SandboxPtr sandbox, SecretPhase phase,
                                             std::vector<SecretRequest> requests,
                                             wire::RunJob& job);

  // For the gateway's own request to `host`. No sandbox is involved, so the default profile judges.
  Task<Result<std::string>> for_gateway(Caller caller, std::string name, HostPort host);

  // For one of the sandbox's header rules. It is audited unless `known` is still its value.
  Task<Result<std::string>> for_header(const SandboxRecord& record, std::string name, HostPort host,
                                       Strings known);

  // The secrets that the sandbox's live leases send by proxy, by their placeholders.
  [[nodiscard]] std::map<std::string, Secret> proxied(const std::string& sandbox_id) const;

  // The values that the sandbox has ever been given, of the caller's secrets and the workspace's.
  // Those of other people must not change what the caller reads.
  [[nodiscard]] Strings given_to(const SandboxRecord& record, const Caller& caller) const;
  // What that secret is for the caller, or what its command has lately printed.
  [[nodiscard]] Strings values_of(const Caller& caller, const std::string& name) const;

  // Null unless the caller's workspace has one of that name.
  [[nodiscard]] const Resolver* resolver(const Caller& caller, const std::string& name) const;
  // The vault's and the resolvers'.
  [[nodiscard]] std::vector<SecretRules> list(const Caller& caller) const;
  // Whether a managed command would get it.
  [[nodiscard]] bool can_bring(const Caller& caller, const SecretRequest& request) const;

 private:
  Task<Result<Secret>> fetch(Caller caller, const SecretPolicy& policy, SecretPhase phase,
                             SecretRequest request);
  Task<Result<Secret>> release(Caller caller, std::string subject, SecretPolicy policy,
                               SecretPhase phase, SecretRequest request);
  Task<Result<>> trust_proxy(wire::RunJob& job) const;
  Task<Result<>> note_given(Caller caller, const SandboxLock& lock, std::vector<Secret> secrets);

  const Profiles& profiles_;
  Registry& registry_;
  Vault& vault_;
  const Keyring& keyring_;
  ProxyAuthority& authority_;
  Audit& audit_;
  Resolvers resolvers_;
  std::map<std::string, Strings> resolved_;  // The latest values of each, oldest first.
  std::multimap<std::string, std::weak_ptr<Lease>> live_;
  Workers resolving_{4};
};

inline constexpr std::string_view placeholder_prefix = "paddock-placeholder-";
inline constexpr std::size_t placeholder_bytes = placeholder_prefix.size() + 26;

}  // namespace paddock
