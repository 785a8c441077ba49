#pragma once

#include "sandboxes/sandboxes.h"

namespace paddock {

// What a new sandbox and a fork both take.
struct Naming {
  std::string name;
  StringMap labels;
  std::optional<std::int64_t> ttl_seconds;
  std::optional<Receipt> receipt;
};

struct NewSandbox : Naming {
  std::string profile;
  std::string size;
  std::string image;
  std::string host;
  std::optional<std::int64_t> disk_gb;
  std::optional<std::int64_t> idle_timeout_seconds;
  std::vector<Service> services;  // Besides the profile's, or in place of those of the same name.
  bool without_setup = false;
  std::optional<bool> browser;
  std::optional<bool> desktop;
  Environment environment;
  std::optional<double> max_cost;
  bool shared = false;
  bool internal = false;
};

// Those of the workspace's own image of that name, or else of the built-in one.
StringMap image_variables(const Sandboxes& sandboxes, const Caller& caller,
                          const std::string& image);

// The fields that are a sandbox's own, and never inherited.
Result<SandboxRecord> new_identity(const Caller& caller, Naming naming);

// Returns when commands can run, or at once if the image must be built first.
Task<Result<SandboxPtr>> create_sandbox(Sandboxes& sandboxes, Caller caller, NewSandbox request);

}  // namespace paddock
