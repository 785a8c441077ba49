#include "features/secrets/secret_handlers.h"

#include "api/secrets.h"

namespace paddock {
namespace {

class SecretHandlers {
 public:
  SecretHandlers(Sandboxes& sandboxes, Vault& vault, Leases& leases)
      : sandboxes_(sandboxes), vault_(vault), leases_(leases) {}

  Task<Result<SecretRules>> run(Call& call, const api::SetSecret& args) const {
    return vault_.set(call.caller, args);
  }

  Task<Result<api::ListSecrets::Reply>> run(Call& call, api::ListSecrets /*args*/) const {
    co_return api::ListSecrets::Reply{leases_.list(call.caller)};
  }

  Task<Result<SecretRules>> run(Call& call, const api::DeleteSecret& args) const {
    return vault_.remove(call.caller, args.name, args.personal);
  }

  Task<Result<api::GetPolicy::Reply>> run(Call& /*call*/, api::GetPolicy args) const {
    const Profiles& profiles = sandboxes_.profiles;
    if (!profiles.contains(args.profile))
      co_return Error{Code::not_found, "there is no profile " + quote(args.profile),
                      suggest(args.profile, keys_of(profiles))};
    api::GetPolicy::Reply reply;
    for (const auto phase : values_of<SecretPhase>()) {
      api::PolicyRow& row = reply.phases.emplace_back(api::PolicyRow{std::string(name_of(phase))});
      for (const auto mode : values_of<SecretMode>()) {
        if (judge_delivery(profiles.at(args.profile).secret_policy, phase, mode))
          row.allowed.emplace_back(name_of(mode));
      }
    }
    co_return reply;
  }

 private:
  Sandboxes& sandboxes_;
  Vault& vault_;
  Leases& leases_;
};

}  // namespace

void register_secret_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, Vault& vault,
                              Leases& leases) {
  dispatcher.add(api::SecretOperations{}, SecretHandlers(sandboxes, vault, leases));
}

}  // namespace paddock
