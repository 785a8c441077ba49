#pragma once

#include "dispatch/call_metrics.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// Figures of the whole gateway. They name no workspace, person or sandbox.
class GatewayMetrics {
 public:
  GatewayMetrics(const Sandboxes& sandboxes, const CallMetrics& calls)
      : sandboxes_(sandboxes), calls_(calls) {}

  // In Prometheus's text format.
  [[nodiscard]] std::string text() const;

  bool settings_failed = false;

 private:
  const Sandboxes& sandboxes_;
  const CallMetrics& calls_;
  std::int64_t started_unix_ms_ = unix_ms();
};

}  // namespace paddock
