#pragma once

#include "base/process.h"

namespace paddock {

struct DesktopAction {
  std::string action;
  std::optional<std::int64_t> x;
  std::optional<std::int64_t> y;
  std::optional<std::int64_t> to_x;
  std::optional<std::int64_t> to_y;
  std::string button;
  std::int64_t count = 1;
  std::string text;
  std::string key;
  std::string direction;
  std::int64_t amount = 3;
};

// The arguments with which xdotool does it. None for a screenshot.
Result<Strings> xdotool_arguments(const DesktopAction& wanted);

}  // namespace paddock
