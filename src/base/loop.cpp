#include "base/loop.h"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/signal_set.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <cstdio>

#include "base/io_context.h"
#include "base/log.h"

namespace paddock {
namespace asio = boost::asio;
namespace {

thread_local asio::io_context* current_context = nullptr;

void report(const std::exception_ptr& failure) {
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& exception) {
    log("a task failed: {}", exception.what());
  }
}

}  // namespace

asio::io_context& io_context() { return *current_context; }

void run_loop(Task<> main) {
  asio::io_context context(1);
  current_context = &context;
  asio::co_spawn(context, std::move(main), [&](const std::exception_ptr& failure) {
    if (failure) std::rethrow_exception(failure);
    context.stop();
  });
  context.run();
}

void exit_now(int status) {
  std::ignore = std::fflush(nullptr);
  std::_Exit(status);
}

void spawn(Task<> task) { asio::co_spawn(io_context(), std::move(task), &report); }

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
  Signal silent;
  co_await silent.wait(after(duration));
}

Task<int> termination_signal() {
  asio::signal_set signals(io_context(), SIGINT, SIGTERM);
  // Under nohup a hang-up stays ignored.
  if (std::signal(SIGHUP, SIG_IGN) != SIG_IGN) signals.add(SIGHUP);
  co_return co_await signals.async_wait(asio::use_awaitable);
}

struct Signal::Waiter {
  asio::steady_timer timer;
  Signal* signal;  // Null once notified.
  std::list<Waiter*>::iterator place;

  Waiter(Signal& owner, Deadline deadline)
      : timer(io_context(), deadline),
        signal(&owner),
        place(owner.waiters_.insert(owner.waiters_.end(), this)) {}
  Waiter(const Waiter&) = delete;
  Waiter& operator=(const Waiter&) = delete;
  ~Waiter() {
    if (signal != nullptr) signal->waiters_.erase(place);
  }
};

Signal::~Signal() {
  for (Waiter* waiter : waiters_) waiter->signal = nullptr;
}

void Signal::notify() {
  for (Waiter* waiter : std::exchange(waiters_, {})) {
    waiter->signal = nullptr;
    waiter->timer.cancel();
  }
}

Task<bool> Signal::wait(Deadline deadline) {
  Waiter waiter(*this, deadline);
  boost::system::error_code cancelled;
  co_await waiter.timer.async_wait(asio::redirect_error(asio::use_awaitable, cancelled));
  co_return waiter.signal == nullptr;
}

Task<bool> Signal::wait_until(std::function<bool()> condition, Deadline deadline) {
  while (!condition()) {
    if (!co_await wait(deadline)) co_return condition();
  }
  co_return true;
}

void Semaphore::Release::operator()(Semaphore* semaphore) const {
  ++semaphore->free_;
  semaphore->released_.notify();
}

Task<Semaphore::Turn> Semaphore::acquire() {
  while (busy()) co_await released_.wait();
  --free_;
  co_return Turn(this);
}

Task<Semaphore::Turn> Semaphore::acquire(Deadline deadline, std::stop_token stop) {
  const std::stop_callback wake(stop, [this] { released_.notify(); });
  while (busy()) {
    if (stop.stop_requested() || !co_await released_.wait(deadline)) co_return nullptr;
  }
  co_return co_await acquire();
}

Task<> holding(Task<> task, Semaphore::Turn /*turn*/) { co_await std::move(task); }

struct Alarm::State {
  asio::steady_timer timer;
  std::function<void()> action;
  bool fired = false;
};

Alarm::Alarm(Deadline deadline, std::function<void()> action)
    : state_(new State{asio::steady_timer(io_context(), deadline), std::move(action)}) {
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
