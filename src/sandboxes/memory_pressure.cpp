#include "sandboxes/memory_pressure.h"

#include <algorithm>

#include "base/log.h"
#include "base/undo.h"
#include "sandboxes/setup.h"

namespace paddock {

bool MemoryPressure::may_sleep(const Sandbox& sandbox) const {
  const HostCapabilities& capabilities = hosts_.capabilities_of(sandbox.record());
  return sandbox.record().status == Status::running && sandbox.open_handles == 0 &&
         !sandbox.is_locked() && !is_held(sandbox.record()) && sandbox.exposing_jobs.empty() &&
         Clock::now() > std::max(sandbox.setup_grace, sandbox.spared_until) &&
         idle_timeout_of(profiles_, sandbox.record()) > 0s && capabilities.keeps_memory &&
         capabilities.sleeps;
}

// The longest idle first.
Task<std::vector<MemoryPressure::Idle>> MemoryPressure::find_idle(std::string host_key) {
  constexpr auto window = 200ms;
  struct Sample {
    SandboxPtr sandbox;
    WorkDone work;
  };
  Host& host = hosts_.at(host_key);
  std::vector<Sample> samples;
  for (const auto& sandbox : registry_.all()) {
    if (sandbox->record().host_key() != host_key || !may_sleep(*sandbox)) continue;
    if (const auto now = co_await host.statistics(sandbox->record().instance))
      samples.push_back({sandbox, {Clock::now(), now->cpu_ms, sandbox->carried_bytes()}});
  }
  if (!samples.empty()) co_await sleep_for(window);

  std::vector<Idle> idle;
  for (const Sample& before : samples) {
    const auto now = co_await host.statistics(before.sandbox->record().instance);
    if (now && !was_busy(before.work, {Clock::now(), now->cpu_ms, before.sandbox->carried_bytes()}))
      idle.push_back({before.sandbox, now->unshared_bytes() + (now->shared_bytes / now->sharers)});
  }
  std::ranges::sort(idle, {}, [](const Idle& one) { return one.sandbox->used_unix_ms; });
  co_return idle;
}

// An operator of an earlier release does not say.
Task<std::int64_t> MemoryPressure::free_bytes(std::string host_key) {
  const Capacity capacity = (co_await hosts_.at(host_key).capacity()).value_or(Capacity{});
  if (host_key.empty()) local_capacity_ = capacity;
  co_return capacity.memory_bytes;
}

Task<bool> MemoryPressure::put_to_sleep(SandboxPtr sandbox) {
  if (!may_sleep(*sandbox)) co_return false;
  const auto lock = co_await SandboxLock::acquire_eventually(sandbox);
  const auto slept = co_await lifecycle_.hibernate(lock, Status::sleeping, Keep::memory);
  if (slept) {
    log("put {} to sleep, since memory is short", sandbox->record().name);
  } else {
    log("memory is short, but {} cannot sleep: {}", sandbox->record().name, slept.error().cause);
    sandbox->spared_until = after(1min);
  }
  co_return slept.has_value();
}

Task<bool> MemoryPressure::make_room(std::string host_key, std::int64_t bytes) {
  if (co_await free_bytes(host_key) >= bytes) co_return true;
  const Deadline deadline = after(2min);
  const auto permit = co_await freeing_[host_key].acquire(deadline, {});
  if (!permit) co_return false;
  std::int64_t within_reach = co_await free_bytes(host_key);
  if (within_reach >= bytes) co_return true;

  auto idle = co_await find_idle(host_key);
  // Unless a start waits for it, a few megabytes are not worth a sandbox that may not wake again.
  if (bytes == 0) std::erase_if(idle, [](const Idle& one) { return one.bytes < 16 * mib; });
  for (const Idle& one : idle) within_reach += one.bytes;
  // Those that run need whatever can be had.
  if (within_reach < bytes && bytes > 0) co_return false;
  for (const Idle& one : idle) {
    if (Clock::now() > deadline) break;
    const std::int64_t expected = co_await free_bytes(host_key) + (one.bytes / 2);
    if (!co_await put_to_sleep(one.sandbox)) continue;
    // The kernel may count the memory of ended processes for a moment longer.
    const Deadline counted = after(3s);
    while (co_await free_bytes(host_key) < std::min(expected, bytes) && Clock::now() < counted)
      co_await sleep_for(20ms);
    if (co_await free_bytes(host_key) >= bytes) co_return true;
  }
  co_return co_await free_bytes(host_key) >= bytes;
}

Task<> MemoryPressure::relieve(std::string host_key) {
  if (!relieving_.insert(host_key).second) co_return;
  const Undo done([&] { relieving_.erase(host_key); });
  if (!co_await make_room(host_key, 0) || !host_key.empty()) co_await sleep_for(750ms);
}

Task<> MemoryPressure::watch() {
  while (true) {
    spawn(relieve(""));
    for (const auto& [where, host] : hosts_.records().all()) {
      const std::string key = SandboxRecord{.workspace = where.first, .host = host.name}.host_key();
      if (!host.capabilities.containers && hosts_.online(key)) spawn(relieve(key));
    }
    co_await sleep_for(250ms);
  }
}

}  // namespace paddock
