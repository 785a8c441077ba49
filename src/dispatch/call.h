#pragma once

#include "api/operation.h"

namespace paddock {

class ReplyMask;
struct WatchedCall;

// A running operation, as its handler sees it.
struct Call : Observer {
  Caller caller;
  ReplyMask& mask;
  std::shared_ptr<WatchedCall> watched;  // Null if it is not.
};

using Handler = std::function<Task<Result<json::value>>(Call&, json::value arguments)>;

// How a feature takes part in every call. It overrides what it needs.
class CallHooks {
 public:
  CallHooks() = default;
  CallHooks(const CallHooks&) = delete;
  CallHooks& operator=(const CallHooks&) = delete;
  virtual ~CallHooks() = default;

  // An error refuses the call. `sandbox` is as the arguments name it, or empty.
  virtual Result<> before_call(Call& /*call*/, const OperationInfo& /*operation*/,
                               std::string_view /*sandbox*/) {
    return {};
  }
  virtual Task<> after_failure(const Call& /*call*/, Error& /*error*/) { co_return; }
};

}  // namespace paddock
