#pragma once

// What the audit says of a call.

#include "accounts/audit.h"
#include "api/operation.h"

namespace paddock {

// It takes only the fields that are declared as `audited`. Nothing in it is masked, or a secret
// could hide what was run.
AuditEntry audit_entry(const Operation& operation, const json::value& arguments);
void add_outcome(AuditEntry& entry, const Operation& operation, const Result<json::value>& outcome);

}  // namespace paddock
