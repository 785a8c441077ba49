#pragma once

#include <set>

#include "sandboxes/registry.h"

namespace paddock {

// Makes a call with an idempotency key take effect once. The key is kept in the sandboxes that the
// call made, so it is written with them, survives what they survive, and ends with them.
class IdempotencyKeys {
 public:
  using Made = Result<std::vector<SandboxPtr>>;
  using Maker = std::function<Task<Made>(std::optional<IdempotencyKey>)>;

  explicit IdempotencyKeys(const Registry& registry) : registry_(registry) {}

  // What an earlier call with `key` made, or else what `make` does.
  Task<Made> once(Caller caller, std::string key, std::string arguments, Maker make);

 private:
  const Registry& registry_;
  std::set<std::string> running_;
  AsyncCondition finished_;
};

}  // namespace paddock
