#pragma once

#include "sandboxes/sandboxes.h"

namespace paddock {

// The sandboxes in which images are built, one for each person and profile. Nobody else can run a
// command there, so the steps of a build are all that is not trusted, and those run in containers.
// Between builds a builder is stopped, and its disk is the layer cache.
class Builders : public LifecycleHooks {
 public:
  explicit Builders(Sandboxes& sandboxes) : sandboxes_(sandboxes) {}

  // Makes or starts it. Each success needs a `release`.
  Task<Result<SandboxHandle>> acquire(Caller caller, std::string profile, std::stop_token stop);
  Task<> release(SandboxHandle builder);

  // Deletes those that the caller may use and that are not building. Gives the bytes that they
  // took.
  Task<Result<std::int64_t>> prune(Caller caller);

  [[nodiscard]] std::vector<StoredItem> stored_in(const std::string& workspace) const override;

 private:
  [[nodiscard]] std::vector<SandboxPtr> builders_of(const std::string& workspace) const;
  Task<Result<SandboxPtr>> find_or_create(Caller caller, std::string profile);

  Sandboxes& sandboxes_;
  Semaphore creating_;
};

}  // namespace paddock
