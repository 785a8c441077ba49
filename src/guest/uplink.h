#pragma once

#include "wire/mux.h"

namespace paddock::guest {

// The guest's connection to its gateway, which comes and goes.
class Uplink {
 public:
  // A new connection ends the one before: after a restore that one leads nowhere.
  void replace(std::shared_ptr<wire::Mux> mux);
  // Rides out a restart of the gateway.
  Task<Result<std::shared_ptr<wire::Channel>>> open();

  [[nodiscard]] const std::shared_ptr<wire::Mux>& current() const { return mux_; }

 private:
  std::shared_ptr<wire::Mux> mux_;
  AsyncCondition replaced_;
};

}  // namespace paddock::guest
