#pragma once

// What the audit says of a call.

#include "accounts/audit.h"
#include "base/process.h"
#include "operations/operation.h"

namespace paddock {

// It takes only arguments that name something, and never a file's content or a variable.
AuditEntry audit_entry(const Operation& operation, const json::value& arguments,
                       const Strings& secrets);
void add_outcome(AuditEntry& entry, const Operation& operation, const Result<json::value>& outcome);

}  // namespace paddock
