#pragma once

#include <functional>
#include <span>

#include "accounts/accounts.h"
#include "sandboxes/registry.h"
#include "sandboxes/storage.h"

namespace paddock {

// The limits of workspaces and people, applied to their sandboxes and to what they store.
class Admission {
 public:
  // Gives a workspace's images and artifacts.
  using OtherItems = std::function<std::vector<StoredItem>(const std::string&)>;

  Admission(const Accounts& accounts, const Registry& registry, OtherItems other_items)
      : accounts_(accounts), registry_(registry), other_items_(std::move(other_items)) {}

  // For new sandboxes of one person, or one that is to wake.
  [[nodiscard]] Result<> admit(std::span<const SandboxRecord> records, bool are_new) const;
  // For that much more, of anything.
  [[nodiscard]] Result<> admit_more(const Caller& owner, const Holdings& more) const;

 private:
  // In a workspace, of one person or of all.
  [[nodiscard]] Holdings holdings_of(const std::string& workspace, const std::string* person) const;

  const Accounts& accounts_;
  const Registry& registry_;
  OtherItems other_items_;
};

// It is at rest, and has not been used for as long as its limits keep one.
bool is_abandoned(const Accounts& accounts, const Sandbox& sandbox);

}  // namespace paddock
