#pragma once

#include "api/environments.h"
#include "api/sandbox_types.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

struct NewSandbox : SandboxOptions {
  std::vector<Service> services;  // Besides the profile's, or in place of those of the same name.
  Environment environment;
  bool without_setup = false;
  bool internal = false;
  bool builds_images = false;
  std::optional<IdempotencyKey> idempotency_key;
};

// For a record that has its image, and that is to begin with no saved memory.
Task<Result<SandboxPtr>> add_and_boot(Sandboxes& sandboxes, SandboxRecord record);

// Those of the workspace's own image of that name, or else of the built-in one.
StringMap image_variables(const Sandboxes& sandboxes, const Caller& caller,
                          const std::string& image);

// The fields that are a sandbox's own, and never inherited.
Result<SandboxRecord> new_identity(const Caller& caller, Naming naming,
                                   std::optional<IdempotencyKey> idempotency_key);

// Returns when commands can run, or at once if the image must be built first.
Task<Result<SandboxPtr>> create_sandbox(Sandboxes& sandboxes, Caller caller, NewSandbox request);

}  // namespace paddock
