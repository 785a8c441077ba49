#pragma once

#include <any>
#include <typeindex>

#include "api/inspection.h"
#include "base/loop.h"
#include "sandboxes/destinations.h"
#include "sandboxes/idleness.h"
#include "sandboxes/record.h"
#include "wire/mux.h"

namespace paddock {

// A sandbox while the gateway runs.
class Sandbox {
 public:
  explicit Sandbox(SandboxRecord record) : record_(std::move(record)) {}

  // Only the `Registry` changes it, and only for the holder of a `SandboxLock`.
  [[nodiscard]] const SandboxRecord& record() const { return record_; }
  [[nodiscard]] bool is_locked() const { return mutex_.busy(); }
  [[nodiscard]] bool is_connected() const { return guest && !guest->closed(); }
  [[nodiscard]] std::int64_t carried_bytes() const { return guest ? guest->carried_bytes() : 0; }

  // What a feature keeps in memory about this sandbox. It is made at its first use.
  template <class State>
  State& feature_state() {
    std::any& state = feature_states_[typeid(State)];
    return state.has_value() ? std::any_cast<State&>(state) : state.emplace<State>();
  }

  AsyncCondition changed;
  // A deletion does not wait for the lock, so its holder may find the sandbox gone.
  bool deleting = false;
  bool abandoned = false;    // It was half made, and the sweeper is to delete it.
  InstanceId next_instance;  // During a restore: the one that is to take the record's place.
  std::shared_ptr<wire::Mux> guest;
  // While its image is being built: the latest step.
  std::string progress;
  std::string build_log;
  // As its guest last said.
  wire::SetupState setup;
  wire::SetupPhase announced_setup = wire::SetupPhase::creating;
  Deadline setup_grace;   // Until then its first set-up keeps it awake.
  Deadline services_due;  // Until then, after a boot, callers wait for its services.
  std::int64_t used_unix_ms = unix_ms();
  // The host's counters when we last looked, to tell what is new.
  Statistics seen;       // For the notes of jobs.
  Statistics announced;  // For events.
  std::int64_t announced_expiry_unix_ms = 0;
  std::int64_t stop_retry_unix_ms = 0;  // The expiry, if it only stands for a stop that failed.
  std::int64_t uses = 0;                // By callers.
  bool expiring = false;                // Its on_stop hooks are running for that.
  // Jobs that hold a secret's value. While there is one, nothing of the sandbox may be saved.
  std::set<std::string> exposing_jobs;
  std::vector<Dialled> destinations;
  bool waking = false;   // It counts as running already.
  int open_handles = 0;  // Calls in flight.
  Idleness idleness;
  // Why it could not be put to sleep the last time.
  std::string sleepless;
  Deadline spared_until;  // Until then it is not tried again to free memory.

 private:
  friend class Registry;
  friend class SandboxLock;

  SandboxRecord record_;
  Semaphore mutex_;
  std::map<std::type_index, std::any> feature_states_;
};

using SandboxPtr = std::shared_ptr<Sandbox>;

// The right to change a sandbox's record, status, instance or connection. One task has it at a
// time.
class SandboxLock {
 public:
  // For a caller who may give up.
  static Task<Result<SandboxLock>> acquire(SandboxPtr sandbox, std::stop_token stop = {});
  static Task<std::optional<SandboxLock>> acquire_before(SandboxPtr sandbox, Deadline deadline);
  // For the gateway's own work, which nobody waits for.
  static Task<SandboxLock> acquire_eventually(SandboxPtr sandbox);

  [[nodiscard]] const SandboxPtr& sandbox() const { return sandbox_; }
  [[nodiscard]] const SandboxRecord& record() const { return sandbox_->record(); }

  // Afterwards it refers to no sandbox.
  void release();

 private:
  SandboxLock(SandboxPtr sandbox, Semaphore::Permit permit)
      : sandbox_(std::move(sandbox)), permit_(std::move(permit)) {}

  SandboxPtr sandbox_;
  Semaphore::Permit permit_;
};

}  // namespace paddock
