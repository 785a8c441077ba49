#pragma once

#include <functional>
#include <stop_token>

#include "base/loop.h"

namespace paddock {

// A stop that is requested at a deadline, or when another one is.
class TimeLimit {
 public:
  explicit TimeLimit(Clock::duration duration, const std::stop_token& outer = {})
      : alarm_(after(duration), [this] { source_.request_stop(); }),
        on_outer_(outer, [this] { source_.request_stop(); }) {}

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  [[nodiscard]] bool expired() const { return alarm_.fired(); }

 private:
  std::stop_source source_;
  Alarm alarm_;
  std::stop_callback<std::function<void()>> on_outer_;
};

}  // namespace paddock
