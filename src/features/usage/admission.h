#pragma once

#include <functional>
#include <span>

#include "accounts/accounts.h"
#include "sandboxes/hosts.h"
#include "sandboxes/registry.h"
#include "sandboxes/storage.h"

namespace paddock {

// The limits of workspaces and people, applied to their sandboxes and to what they store.
class Admission : public LifecycleHooks {
 public:
  Admission(const Accounts& accounts, const Registry& registry, const Hosts& hosts)
      : accounts_(accounts), registry_(registry), hosts_(hosts) {}

  [[nodiscard]] Result<> admit(std::span<const SandboxRecord> records,
                               Arrival arrival) const override;
  [[nodiscard]] Result<> admit_more(const Caller& owner, const Holdings& more) const override;

 private:
  // In a workspace, of one person or of all.
  [[nodiscard]] Holdings holdings_of(const std::string& workspace, const std::string* person) const;

  const Accounts& accounts_;
  const Registry& registry_;
  const Hosts& hosts_;
};

}  // namespace paddock
