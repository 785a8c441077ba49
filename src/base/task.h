#pragma once

// Asio has such a type too, but every file would pay for its headers and its templates.

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

namespace paddock {
namespace detail {

struct TaskState {
  // Null until the task has had to wait.
  std::coroutine_handle<> waiter;
  std::exception_ptr failure;

  struct ResumeWaiter : std::suspend_always {
    template <class Promise>
    std::coroutine_handle<> await_suspend(std::coroutine_handle<Promise> task) const noexcept {
      const std::coroutine_handle<> next = task.promise().waiter;
      return next ? next : std::noop_coroutine();
    }
  };

  // NOLINTBEGIN(readability-convert-member-functions-to-static): the language calls them so.
  std::suspend_always initial_suspend() const noexcept { return {}; }
  ResumeWaiter final_suspend() const noexcept { return {}; }
  // NOLINTEND(readability-convert-member-functions-to-static)
  void unhandled_exception() noexcept;

  // Runs the task until it ends or waits, and gives whether it waits. One that ends at once returns
  // here, so a loop over such tasks does not deepen the stack.
  bool start(std::coroutine_handle<> task, std::coroutine_handle<> caller);
  void rethrow_failure() const;
};

template <class T>
struct TaskResult : TaskState {
  std::optional<T> value;

  template <class Value = T>
  void return_value(Value&& returned) {
    value.emplace(std::forward<Value>(returned));
  }
  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a task that did not fail has returned.
  T take() { return std::move(*value); }
};

template <>
struct TaskResult<void> : TaskState {
  void return_void() const {}
  void take() const {}
};

}  // namespace detail

// A coroutine on the event loop. It starts when it is awaited or spawned.
template <class T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::TaskResult<T> {
    Task get_return_object() { return Task(Handle::from_promise(*this)); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  [[nodiscard]] bool await_ready() const noexcept { return false; }
  bool await_suspend(std::coroutine_handle<> caller) {
    return handle_.promise().start(handle_, caller);
  }
  // Its arguments end here, and not with the caller's expression.
  T await_resume() {
    const Task ended(std::move(*this));
    ended.handle_.promise().rethrow_failure();
    return ended.handle_.promise().take();
  }

 private:
  using Handle = std::coroutine_handle<promise_type>;
  explicit Task(Handle handle) : handle_(handle) {}

  Handle handle_;
};

}  // namespace paddock
