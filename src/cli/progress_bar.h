#pragma once

#include <functional>
#include <string>

#include "base/clock.h"
#include "client/transfers.h"

namespace paddock::cli {

// On standard error, if that is a terminal. It is wiped at the end.
class ProgressBar {
 public:
  ProgressBar() = default;
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  // Empty without a terminal.
  client::ByteProgress sink();

 private:
  void draw(std::int64_t done, std::int64_t total);

  Clock::time_point start_ = Clock::now();
  Clock::time_point drawn_;
};

}  // namespace paddock::cli
