#pragma once

// Each process has one event loop, on its main thread. Everything here belongs to that thread.

#include <functional>
#include <list>
#include <memory>
#include <stop_token>
#include <vector>

#include "base/clock.h"
#include "base/task.h"

namespace paddock {

// This thread's loop, for as long as it lasts. Descriptors and timers must end before it does.
class EventLoop {
 public:
  EventLoop();
  EventLoop(const EventLoop&) = delete;
  EventLoop& operator=(const EventLoop&) = delete;
  ~EventLoop();

  // Once: runs until `main` ends, then drops whatever else is still waiting.
  void run(Task<> main);

  struct State;

 private:
  std::unique_ptr<State> state_;
};

inline void run_loop(Task<> main) { EventLoop().run(std::move(main)); }

// Ends the process with no unwinding, so tasks that still wait need no orderly way out.
[[noreturn]] void exit_now(int status);

// Starts a task that nobody awaits. It must own what it uses, or use only what lives for ever.
void spawn(Task<> task);

// Runs the tasks side by side, and waits for all.
Task<> all_of(std::vector<Task<>> tasks);

// Makes a function with which any thread can have an action run on this loop.
std::function<void(std::function<void()>)> poster();

Task<> sleep_for(Clock::duration duration);

// Catches POSIX signals for as long as it lasts.
class SignalSet {
 public:
  SignalSet(std::initializer_list<int> numbers);
  ~SignalSet();

  void add(int number);
  // Gives the number of one that has come.
  Task<int> next();

 private:
  struct Native;
  std::unique_ptr<Native> native_;
};

// Waits for SIGINT, SIGTERM or SIGHUP, and gives its number.
Task<int> termination_signal();

// A condition variable for tasks.
class AsyncCondition {
 public:
  AsyncCondition() = default;
  AsyncCondition(const AsyncCondition&) = delete;
  AsyncCondition& operator=(const AsyncCondition&) = delete;
  ~AsyncCondition();

  void notify();
  // False when the deadline came first.
  Task<bool> wait(Deadline deadline = never);
  // Whether the condition holds in the end.
  Task<bool> wait_until(std::function<bool()> condition, Deadline deadline = never);

 private:
  struct Waiter;
  std::list<Waiter*> waiters_;
};

// Lets a number of tasks through at a time; by default, one.
class Semaphore {
 public:
  struct Release {
    void operator()(Semaphore* semaphore) const;
  };
  using Permit = std::unique_ptr<Semaphore, Release>;

  Semaphore() = default;
  explicit Semaphore(int turns) : free_(turns) {}

  Task<Permit> acquire();
  // Null if the deadline or the stop comes first.
  Task<Permit> acquire(Deadline deadline, std::stop_token stop);
  [[nodiscard]] bool busy() const { return free_ == 0; }

 private:
  int free_ = 1;
  AsyncCondition released_;
};

// Gives the turn back when the task ends.
Task<> holding(Task<> task, Semaphore::Permit permit);

// Calls `action` at the deadline, unless the alarm is gone by then.
class Alarm {
 public:
  Alarm(Deadline deadline, std::function<void()> action);
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;
  ~Alarm();

  [[nodiscard]] bool fired() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace paddock
