#include "dispatch/call_metrics.h"

#include <fmt/core.h>
#include <unistd.h>

#include <ctime>

namespace paddock {

std::string metric_heading(std::string_view name, std::string_view type, std::string_view help) {
  return fmt::format("# HELP {0} {2}\n# TYPE {0} {1}\n", name, type, help);
}

void CallMetrics::count(std::string_view operation, std::string_view code, Clock::duration took) {
  Calls& calls = calls_[operation];
  const double seconds = std::chrono::duration<double>(took).count();
  ++calls.by_code[code];
  ++calls.count;
  calls.seconds += seconds;
  for (std::size_t i = 0; i < bounds.size(); ++i)
    calls.within.at(i) += seconds <= bounds.at(i) ? 1 : 0;
}

std::string CallMetrics::text() const {
  std::string totals = metric_heading("paddock_calls_total", "counter", "Calls that have ended.");
  std::string times = metric_heading("paddock_call_seconds", "histogram", "How long calls took.");
  for (const auto& [operation, calls] : calls_) {
    const std::string label = fmt::format("operation=\"{}\"", operation);
    for (const auto& [code, count] : calls.by_code)
      totals += fmt::format("paddock_calls_total{{{},code=\"{}\"}} {}\n", label, code, count);
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      times += fmt::format("paddock_call_seconds_bucket{{{},le=\"{}\"}} {}\n", label, bounds.at(i),
                           calls.within.at(i));
    }
    times += fmt::format(
        "paddock_call_seconds_bucket{{{0},le=\"+Inf\"}} {1}\n"
        "paddock_call_seconds_sum{{{0}}} {2}\npaddock_call_seconds_count{{{0}}} {1}\n",
        label, calls.count, calls.seconds);
  }
  return totals + times;
}

}  // namespace paddock
