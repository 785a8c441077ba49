#pragma once

#include <array>
#include <map>

#include "base/clock.h"
#include "base/result.h"

namespace paddock {

struct Sandboxes;

// Figures of the whole gateway. They name no workspace, person or sandbox.
class Metrics {
 public:
  // `code` is "ok" or an error's. Both names must last for ever.
  void count(std::string_view operation, std::string_view code, Clock::duration took);

  // In Prometheus's text format.
  [[nodiscard]] std::string text(const Sandboxes& sandboxes) const;

  bool settings_failed = false;

 private:
  static constexpr std::array<double, 9> bounds{0.005, 0.025, 0.1, 0.25, 1, 5, 30, 120, 600};

  struct Calls {
    std::map<std::string_view, std::int64_t> by_code;
    std::array<std::int64_t, bounds.size()> within{};
    std::int64_t count = 0;
    double seconds = 0;
  };

  [[nodiscard]] std::string calls_text() const;

  std::map<std::string_view, Calls> calls_;
  std::int64_t started_unix_ms_ = unix_ms();
};

}  // namespace paddock
