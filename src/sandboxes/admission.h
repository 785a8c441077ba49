#pragma once

// The limits of workspaces and people, applied to their sandboxes.

#include "accounts/accounts.h"
#include "sandboxes/registry.h"

namespace paddock {

// For new sandboxes of one person, or one that is to wake.
Result<> admit(const Accounts& accounts, const Registry& registry,
               std::span<const SandboxRecord> records, bool are_new);
// It is at rest, and has not been used for as long as its limits keep one.
bool is_abandoned(const Accounts& accounts, const Sandbox& sandbox);

}  // namespace paddock
