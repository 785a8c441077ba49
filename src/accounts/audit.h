#pragma once

#include "accounts/caller.h"
#include "base/fields.h"
#include "store/store.h"

namespace paddock {

struct AuditEntry {
  std::string action;
  std::string subject;
  std::string detail;
  std::string result;
  std::string person;
  std::string at;

  static void describe(Fields<AuditEntry>& fields);
};

struct AuditPage {
  std::vector<AuditEntry> entries;
  std::string next_cursor;
};

// Who did what, to what, with what result. The last million entries are kept.
class Audit {
 public:
  explicit Audit(Store& store) : store_(store) {}

  // Returns once it is on disk.
  Task<Result<>> record(Caller caller, AuditEntry entry);
  // Newest first.
  Task<Result<AuditPage>> list(Caller caller, std::int64_t limit, std::int64_t before);

 private:
  Store& store_;
};

}  // namespace paddock
