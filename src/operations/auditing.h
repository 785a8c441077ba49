#pragma once

// What the audit says of a call.

#include "accounts/audit.h"
#include "operations/operation.h"

namespace paddock {

// It takes only arguments that name something, and never a file's content or a variable.
// Nothing in it is masked, or a secret could hide what was run.
AuditEntry audit_entry(const Operation& operation, const json::value& arguments);
void add_outcome(AuditEntry& entry, const Operation& operation, const Result<json::value>& outcome);

}  // namespace paddock
