#pragma once

#include <array>
#include <map>

#include "base/clock.h"
#include "base/result.h"

namespace paddock {

// How many calls there were, and how long they took. They name no workspace, person or sandbox.
class CallMetrics {
 public:
  // `code` is "ok" or an error's. Both names must last for ever.
  void count(std::string_view operation, std::string_view code, Clock::duration took);

  // In Prometheus's text format.
  [[nodiscard]] std::string text() const;

 private:
  static constexpr std::array<double, 9> bounds{0.005, 0.025, 0.1, 0.25, 1, 5, 30, 120, 600};

  struct Calls {
    std::map<std::string_view, std::int64_t> by_code;
    std::array<std::int64_t, bounds.size()> within{};
    std::int64_t count = 0;
    double seconds = 0;
  };

  std::map<std::string_view, Calls> calls_;
};

// The HELP and TYPE lines of a metric.
std::string metric_heading(std::string_view name, std::string_view type, std::string_view help);

}  // namespace paddock
