#include "base/task.h"

namespace paddock::detail {

void TaskState::unhandled_exception() noexcept { failure = std::current_exception(); }

bool TaskState::start(std::coroutine_handle<> task, std::coroutine_handle<> caller) {
  task.resume();
  if (task.done()) return false;
  waiter = caller;
  return true;
}

void TaskState::rethrow_failure() const {
  if (failure) std::rethrow_exception(failure);
}

}  // namespace paddock::detail
