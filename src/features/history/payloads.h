#pragma once

#include "api/caller.h"
#include "api/execution.h"
#include "store/store.h"

namespace paddock {

// JSON that executions and skills refer to, such as a browser's trace. It never changes.
class Payloads {
 public:
  explicit Payloads(Store& store) : store_(store) {}

  Task<Result<Payload>> add(Caller caller, Payload payload);
  Task<Result<Payload>> find(Caller caller, std::string reference);

 private:
  Store& store_;
};

}  // namespace paddock
