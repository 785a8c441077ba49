#include "fake_gateway.h"

#include <csignal>

#include "sandboxes/sweeper.h"

namespace paddock {

void FakeGateway::run(const std::function<Task<>(FakeGateway&)>& test, std::size_t warm_count) {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  Clock::skip(1ms);
  EventLoop loop;
  FakeGateway gateway(warm_count);
  loop.run(gateway.run_test(test));
  gateway.instances.clear();
}

Task<> FakeGateway::run_test(std::function<Task<>(FakeGateway&)> test) {
  co_await start();
  co_await test(*this);
  co_await halt();
  // A timer may have set a task to work again, and the database's thread must not outlive it.
  for (Process& process : processes_) process.store.reset();
}

std::string FakeGateway::next_database() const {
  return folder_ / std::to_string(processes_.size());
}

Task<> FakeGateway::start() {
  auto store = Store::open(next_database());
  Process& process = processes_.emplace_back(instances);
  process.store = std::move(store.value());
  process.accounts = std::make_unique<Accounts>(*process.store);
  const auto capabilities = co_await process.host.capabilities();
  process.sandboxes = std::make_unique<Sandboxes>(*process.store, process.host, *capabilities,
                                                  built_in_profiles(), warm_count_);
  EXPECT_EQ(outcome(co_await sandboxes().lifecycle.recover()), "ok");
  spawn(sweep_sandboxes(sandboxes(), *process.accounts));
  spawn(sandboxes().collector.tidy());
}

// Until each of its tasks waits for the host or a timer, and none for the database's thread.
Task<> FakeGateway::halt() {
  host().crash();
  for (int round = 0; round < 8; ++round)
    std::ignore = co_await processes_.back().store->query({"SELECT 1"});
}

Task<> FakeGateway::restart() {
  host().crash();
  EXPECT_EQ(outcome(co_await processes_.back().store->copy_to(next_database(), {})), "ok");
  co_await halt();
  co_await start();
}

Task<Result<SandboxPtr>> FakeGateway::create(std::string name, SandboxOptions options) {
  options.name = std::move(name);
  return create_sandbox(sandboxes(), caller, {std::move(options)});
}

Task<Result<>> FakeGateway::wake(std::string name) {
  CO_RETURN_IF_ERROR(
      co_await sandboxes().acquire_running(caller, std::move(name), {}, IfStopped::start));
  co_return Result<>();
}

Task<Result<>> FakeGateway::hibernate(std::string name, Status status, Keep keep) {
  Lifecycle& lifecycle = sandboxes().lifecycle;
  const auto lock = co_await SandboxLock::acquire_eventually(find(name));
  co_return co_await lifecycle.hibernate(lock, status, keep);
}

Task<Result<>> FakeGateway::remove(std::string name) {
  return sandboxes().lifecycle.remove(find(name));
}

SandboxPtr FakeGateway::find(const std::string& name) {
  return sandboxes().registry.find(caller, name).value_or(nullptr);
}

Status FakeGateway::status_of(const std::string& name) {
  const SandboxPtr sandbox = find(name);
  return sandbox ? sandbox->record().status : Status::deleted;
}

FakeInstance& FakeGateway::instance_of(const std::string& name) {
  return instances.at(find(name)->record().instance);
}

Task<bool> FakeGateway::eventually(std::function<bool()> condition, Clock::duration step) {
  const auto limit = std::chrono::steady_clock::now() + 10s;
  while (!condition() && std::chrono::steady_clock::now() < limit) {
    Clock::skip(step);
    co_await sleep_for(1ms);
  }
  co_return condition();
}

}  // namespace paddock
