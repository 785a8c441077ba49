#pragma once

#include <memory>
#include <set>

#include "base/loop.h"
#include "sandboxes/destinations.h"
#include "sandboxes/idleness.h"
#include "sandboxes/record.h"
#include "wire/mux.h"

namespace paddock {

// A sandbox while the gateway runs.
struct Sandbox {
  SandboxRecord record;
  // Held for each change of status, machine or link.
  Semaphore transition;
  Signal changed;
  // A deletion does not wait for the transition, so its holder may find the sandbox gone.
  bool deleting = false;
  std::string next_machine;  // During a restore: the one that is to take the record's place.
  std::shared_ptr<wire::Mux> link;
  // While its image is being built: the latest step.
  std::string progress;
  std::string build_log;
  // As its guest last said.
  wire::SetupState setup;
  Deadline setup_grace;   // Until then its first set-up keeps it awake.
  Deadline services_due;  // Until then, after a boot, callers wait for its services.
  // What its guest and its programs have the gateway do for them.
  struct {
    int connections = 0;
    Clock::time_point paid_until;  // Its requests so far have used up its share until then.
    bool setup_changed = false;
    bool attending_to_setup = false;
  } inside;
  std::int64_t used_unix_ms = unix_ms();
  // The host's counters when we last looked, to tell what is new.
  Statistics seen;
  std::set<std::string> leased_hooks;   // Those that have had their secrets over this link.
  std::set<std::string> exposing_jobs;  // Those that hold a secret's value.

  std::vector<Dialled> destinations;

  bool waking = false;  // It counts as running already.
  int visitors = 0;     // Calls in flight.
  Idleness idleness;
  // Why it could not be put to sleep the last time.
  std::string sleepless;
  Deadline spared_until;  // Until then it is not tried again to free memory.

  [[nodiscard]] bool linked() const { return link && !link->closed(); }
  [[nodiscard]] std::int64_t carried_bytes() const { return link ? link->carried_bytes() : 0; }
};

using SandboxPtr = std::shared_ptr<Sandbox>;

// The sandbox's transition, for a caller who may give up.
Task<Result<Semaphore::Turn>> take_turn(SandboxPtr sandbox, std::stop_token stop);

}  // namespace paddock
