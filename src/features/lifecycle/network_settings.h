#pragma once

// The checks of a sandbox's restriction and header rules.

#include "api/caller.h"
#include "api/sandbox_types.h"
#include "features/secrets/vault.h"

namespace paddock {

Result<> check_new_restriction(const Caller& caller, const std::optional<Restriction>& before,
                               const Restriction& wanted);

// Also gives each host its one spelling.
Result<> check_header_rules(const Vault& vault, const Caller& caller,
                            std::vector<HeaderRule>& rules);

}  // namespace paddock
