#pragma once

#include "api/audit.h"
#include "api/caller.h"
#include "base/fields.h"
#include "store/batch.h"
#include "store/store.h"

namespace paddock {

// Who did what, to what, with what result. About a million entries are kept for each workspace.
class Audit {
 public:
  Audit(Store& store, Batch& batch) : store_(store), batch_(batch) {}

  // Marks the calls that the last gateway did not see to their end.
  Task<Result<>> load();

  Task<> record(Caller caller, AuditEntry entry);
  // For a call that has only begun. `finish` takes what this gives.
  struct Running {
    std::int64_t number = 0;
    std::string at;
  };
  Task<Running> begin(Caller caller, AuditEntry entry);
  Task<> finish(Running running, Caller caller, AuditEntry entry);
  // Returns once all that was recorded is on disk.
  Task<> settle() { return batch_.settle(); }
  // Newest first. Only an administrator sees other people's.
  Task<Result<AuditPage>> list(Caller caller, std::string person, std::string action,
                               std::int64_t limit, std::int64_t before);

 private:
  Task<Running> take_number(std::string workspace);
  Task<> write(Running place, Caller caller, AuditEntry entry);

  Store& store_;
  std::int64_t last_number_ = 0;
  Batch& batch_;
  std::map<std::string, std::size_t> recorded_;
};

}  // namespace paddock
