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
  std::shared_ptr<wire::Mux> link;
  // While its image is being built: the latest step.
  std::string progress;
  std::string build_log;
  // As its guest last said.
  wire::SetupState setup;
  Deadline setup_grace;        // Until then its first set-up keeps it awake.
  Deadline services_due;       // Until then, after a boot, callers wait for its services.
  int inside_connections = 0;  // From its programs to the gateway itself.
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

  [[nodiscard]] bool linked() const { return link && !link->closed(); }
};

using SandboxPtr = std::shared_ptr<Sandbox>;

}  // namespace paddock
