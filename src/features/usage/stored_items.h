#pragma once

#include "api/operation.h"
#include "dispatch/call.h"
#include "sandboxes/sandboxes.h"
#include "sandboxes/storage.h"

namespace paddock {

// All that the caller stores, or for an administrator the workspace, the largest first.
Task<std::vector<StoredItem>> stored_items(Sandboxes& sandboxes, Caller caller);

// If a call failed for lack of disk, adds to its remedy what the caller could delete.
class DeletionAdvice : public CallHooks {
 public:
  explicit DeletionAdvice(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  Task<> after_failure(const Call& call, Error& error) override;

 private:
  Sandboxes& sandboxes_;
};

}  // namespace paddock
