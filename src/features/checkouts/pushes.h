#pragma once

#include "api/checkouts.h"
#include "base/workers.h"
#include "sandboxes/workplace.h"

namespace paddock {

// Merges the later edits of a caller's folder into the sandbox that it was uploaded to.
//
// The folder as it is now is laid over a copy of what both sides last had in common. The host then
// gives the changes of either side since, the gateway merges them, and that copy is the next base.
class Pushes {
 public:
  // Changed files lie in `folder` during a merge.
  Pushes(Sandboxes& sandboxes, std::string folder, std::int64_t disk_reserve);

  Task<Result<api::PutChanges::Reply>> push(const Workplace& place, api::OnCheckout where,
                                            Source archive, std::stop_token stop);

 private:
  struct Push;

  Task<Result<api::PutChanges::Reply>> perform(Push& push, Source archive);
  Task<Result<>> make_next_base(Push& push, Source archive);
  Task<Result<>> fetch_changes(Push& push, SnapshotId after, std::string name);
  Task<Result<>> unpack(std::string folder, Source archive);
  Task<Result<std::vector<AppliedChange>>> merge_into_sandbox(Push& push);

  Sandboxes& sandboxes_;
  std::string folder_;
  std::int64_t disk_reserve_;
  Workers disk_{2};
};

}  // namespace paddock
