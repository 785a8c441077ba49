#include "base/loop.h"

#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/signal_set.hpp>
#include <cstdio>

#include "base/io_context.h"
#include "base/log.h"

namespace paddock {
namespace asio = boost::asio;
struct EventLoop::State {
  asio::io_context context{1};
  // Those that have not ended, the latest first.
  std::list<std::coroutine_handle<>> spawned;
};

namespace {

thread_local EventLoop::State* current_loop = nullptr;

// The kernel knows nothing of skipped time, so once there is any, timers look for themselves.
struct TimerTraits : asio::wait_traits<Clock> {
  template <class Time>
  static Clock::duration to_wait_duration(const Time& time) {
    const Clock::duration left = asio::wait_traits<Clock>::to_wait_duration(time);
    return Clock::has_skipped() ? std::min<Clock::duration>(left, 1ms) : left;
  }
};

using Timer = asio::basic_waitable_timer<Clock, TimerTraits>;

// A coroutine that starts at once, and frees itself when it ends.
struct Spawned {
  // NOLINTBEGIN(readability-convert-member-functions-to-static): the language calls them so.
  struct promise_type {
    std::list<std::coroutine_handle<>>::iterator place;

    Spawned get_return_object() {
      auto& all = current_loop->spawned;
      place = all.insert(all.begin(), std::coroutine_handle<promise_type>::from_promise(*this));
      return {};
    }
    std::suspend_never initial_suspend() const noexcept { return {}; }
    std::suspend_never final_suspend() const noexcept {
      current_loop->spawned.erase(place);
      return {};
    }
    void return_void() const {}
    void unhandled_exception() const { std::terminate(); }
  };
  // NOLINTEND(readability-convert-member-functions-to-static)
};

Spawned run_and_report(Task<> task) {
  try {
    co_await std::move(task);
  } catch (const std::exception& exception) {
    log("a task failed: {}", exception.what());
  }
}

Spawned run_and_stop(Task<> main, std::exception_ptr& failure) {
  try {
    co_await std::move(main);
  } catch (...) {
    failure = std::current_exception();
  }
  io_context().stop();
}

}  // namespace

asio::io_context& io_context() { return current_loop->context; }

EventLoop::EventLoop() : state_(std::make_unique<State>()) { current_loop = state_.get(); }

EventLoop::~EventLoop() = default;

void EventLoop::run(Task<> main) {
  State& loop = *state_;
  // A task may be waiting for a worker thread, which Asio does not know of.
  const auto keep_running = asio::make_work_guard(loop.context);
  std::exception_ptr failure;
  run_and_stop(std::move(main), failure);
  loop.context.run();
  // In this order, since a task may use the variables of the one that spawned it.
  for (const auto task : std::exchange(loop.spawned, {})) task.destroy();
  if (failure) std::rethrow_exception(failure);
}

void exit_now(int status) {
  std::ignore = std::fflush(nullptr);
  std::_Exit(status);
}

void spawn(Task<> task) {
  if (!io_context().stopped()) run_and_report(std::move(task));
}

Task<> all_of(std::vector<Task<>> tasks) {
  std::vector<Semaphore> running(tasks.size());
  for (std::size_t i = 0; i < tasks.size(); ++i)
    spawn(holding(std::move(tasks[i]), co_await running[i].acquire()));
  for (auto& one : running) co_await one.acquire();
}

std::function<void(std::function<void()>)> poster() {
  return
      [&loop = io_context()](std::function<void()> action) { asio::post(loop, std::move(action)); };
}

Task<> sleep_for(Clock::duration duration) {
  AsyncCondition silent;
  co_await silent.wait(after(duration));
}

struct SignalSet::Native : asio::signal_set {
  using asio::signal_set::signal_set;
};

SignalSet::SignalSet(std::initializer_list<int> numbers)
    : native_(std::make_unique<Native>(io_context())) {
  for (const int number : numbers) add(number);
}

SignalSet::~SignalSet() = default;

void SignalSet::add(int number) { native_->add(number); }

Task<int> SignalSet::next() {
  int received = 0;
  co_await AsioOperation([&](auto done) {
    native_->async_wait([&received, done](boost::system::error_code failure, int number) {
      received = number;
      done(failure);
    });
  });
  co_return received;
}

Task<int> termination_signal() {
  SignalSet signals{SIGINT, SIGTERM};
  // Under nohup a hang-up stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) signals.add(SIGHUP);
  co_return co_await signals.next();
}

struct AsyncCondition::Waiter {
  Timer timer;
  AsyncCondition* signal;  // Null once notified.
  std::list<Waiter*>::iterator place;

  Waiter(AsyncCondition& owner, Deadline deadline)
      : timer(io_context(), deadline),
        signal(&owner),
        place(owner.waiters_.insert(owner.waiters_.end(), this)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (signal != nullptr) signal->waiters_.erase(place);
  }
};

AsyncCondition::~AsyncCondition() {
  for (Waiter* waiter : waiters_) waiter->signal = nullptr;
}

void AsyncCondition::notify() {
  for (Waiter* waiter : std::exchange(waiters_, {})) {
    waiter->signal = nullptr;
    waiter->timer.cancel();
  }
}

Task<bool> AsyncCondition::wait(Deadline deadline) {
  Waiter waiter(*this, deadline);
  co_await AsioOperation([&](auto done) { waiter.timer.async_wait(done); });
  co_return waiter.signal == nullptr;
}

Task<bool> AsyncCondition::wait_until(std::function<bool()> condition, Deadline deadline) {
  while (!condition()) {
    if (!co_await wait(deadline)) co_return condition();
  }
  co_return true;
}

void Semaphore::Release::operator()(Semaphore* semaphore) const {
  ++semaphore->free_;
  semaphore->released_.notify();
}

Task<Semaphore::Permit> Semaphore::acquire() {
  while (busy()) co_await released_.wait();
  --free_;
  co_return Permit(this);
}

Task<Semaphore::Permit> Semaphore::acquire(Deadline deadline, std::stop_token stop) {
  const std::stop_callback wake(stop, [this] { released_.notify(); });
  while (busy()) {
    if (stop.stop_requested() || !co_await released_.wait(deadline)) co_return nullptr;
  }
  co_return co_await acquire();
}

Task<> holding(Task<> task, Semaphore::Permit /*permit*/) { co_await std::move(task); }

struct Alarm::State {
  Timer timer;
  std::function<void()> action;
  bool fired = false;
};

Alarm::Alarm(Deadline deadline, std::function<void()> action)
    : state_(new State{Timer(io_context(), deadline), std::move(action)}) {
  state_->timer.async_wait([weak = std::weak_ptr(state_)](boost::system::error_code) {
    if (const auto state = weak.lock()) {
      state->fired = true;
      state->action();
    }
  });
}

Alarm::~Alarm() = default;

bool Alarm::fired() const { return state_->fired; }

}  // namespace paddock
