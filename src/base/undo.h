#pragma once

#include <concepts>
#include <optional>
#include <utility>

namespace paddock {

// Runs an action when the scope ends, unless it was dismissed.
template <std::invocable Action>
class [[nodiscard]] Undo {
 public:
  explicit Undo(Action action) : action_(std::move(action)) {}
  Undo(const Undo&) = delete;
  Undo& operator=(const Undo&) = delete;
  ~Undo() {
    if (action_) (*action_)();
  }
  void dismiss() noexcept { action_.reset(); }

 private:
  std::optional<Action> action_;
};

}  // namespace paddock
