#pragma once

#include "dispatch/call.h"
#include "features/secrets/leases.h"

namespace paddock {

// Keeps secrets out of sandboxes' variables and out of replies, and gives set-up hooks theirs.
class SecretHooks : public LifecycleHooks, public CallHooks {
 public:
  SecretHooks(Sandboxes& sandboxes, const Vault& vault, Leases& leases)
      : sandboxes_(sandboxes), vault_(vault), leases_(leases) {}

  [[nodiscard]] Result<> admit_variables(const Caller& owner,
                                         const StringMap& variables) const override;
  void on_fork(const SandboxRecord& parent, SandboxRecord& fork) override;
  void on_setup_change(const SandboxPtr& sandbox) override;
  void add_to_view(const SandboxRecord& record, const Call& call, SandboxView& view) const override;

  // Also refuses to run any code where the profile allows only managed commands.
  Result<> before_call(Call& call, const OperationInfo& operation,
                       std::string_view sandbox) override;

 private:
  Task<> attend_to_setup(SandboxPtr sandbox);

  Sandboxes& sandboxes_;
  const Vault& vault_;
  Leases& leases_;
};

}  // namespace paddock
