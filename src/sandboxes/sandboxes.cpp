#include "sandboxes/sandboxes.h"

#include "sandboxes/execution.h"
#include "sandboxes/setup.h"

namespace paddock {

SandboxHandle::SandboxHandle(SandboxPtr sandbox) : sandbox_(std::move(sandbox)) {
  ++sandbox_->open_handles;
}

SandboxHandle::~SandboxHandle() {
  if (!sandbox_) return;
  --sandbox_->open_handles;
  sandbox_->used_unix_ms = unix_ms();
  sandbox_->idleness = {};
}

Sandboxes::Sandboxes(Store& store, Host& own_host, HostCapabilities own_capabilities,
                     Profiles all_profiles, std::size_t warm_count)
    : hosts(store, own_host, std::move(own_capabilities)),
      profiles(std::move(all_profiles)),
      registry(store),
      guests(hosts, profiles, registry),
      collector(store, registry, hosts),
      warm_pool(collector, own_host, warm_count),
      images(store, collector, warm_pool),
      volumes(store, registry, collector, hosts),
      lifecycle(registry, collector, hosts, guests, profiles, volumes, &memory) {
  registry.add_hooks(volumes);
  registry.add_hooks(images);
}

void Sandboxes::replace_profiles(Profiles newer) {
  profiles = std::move(newer);
  guests.renew_policies();
}

Task<Result<Statistics>> Sandboxes::statistics(SandboxPtr sandbox) {
  const GuestConnection guest = sandbox->guest;
  const auto now = co_await measure(sandbox);
  if (!now || !now->running || !guest || sandbox->guest != guest) co_return now;
  const Statistics before = std::exchange(sandbox->announced, *now);
  const Limits& limits = sandbox->record().limits;
  const Strings lasting = limit_notes({}, limits, before, before);
  for (const auto& note : limit_notes({}, limits, before, *now)) {
    if (std::ranges::count(lasting, note) == 0)
      announce_rarely(registry.hooks(), *sandbox, {EventType::limit_hit, note});
  }
  co_return now;
}

Task<Result<Statistics>> Sandboxes::measure(SandboxPtr sandbox) {
  if (!capabilities_of(sandbox->record()).containers || !sandbox->is_connected())
    co_return co_await hosts.of(sandbox->record()).statistics(sandbox->record().instance);
  const auto counted =
      co_await wire::call(sandbox->guest->open(), wire::ReadCounters{}, {.deadline = after(10s)});
  if (!counted) co_return counted.error();
  co_return Statistics{true,
                       counted->cpu_ms,
                       0,
                       counted->memory_kills,
                       counted->refused_processes,
                       counted->memory_bytes,
                       counted->processes};
}

// NOLINTNEXTLINE(readability-make-member-function-const): a handle changes its sandbox.
Task<Result<SandboxHandle>> Sandboxes::acquire(Caller caller, std::string reference,
                                               std::stop_token stop) {
  const auto found = registry.find(caller, reference);
  if (!found) co_return found.error();
  SandboxHandle handle(*found);
  ++(*found)->uses;
  // Many clients give up after a minute, and should hear why first.
  co_await wait_for_start(*found, after(45s), stop);
  co_return handle;
}

Task<Result<SandboxHandle>> Sandboxes::acquire_running(Caller caller, std::string reference,
                                                       std::stop_token stop, IfStopped if_stopped) {
  const auto handle = co_await acquire(std::move(caller), std::move(reference), stop);
  if (!handle) co_return handle.error();
  co_return co_await acquire_running(handle->sandbox(), std::move(stop), if_stopped);
}

Task<Result<SandboxHandle>> Sandboxes::acquire_running(SandboxPtr sandbox, std::stop_token stop,
                                                       IfStopped if_stopped) {
  SandboxHandle handle(sandbox);
  auto lock = co_await SandboxLock::acquire(sandbox, stop);
  if (!lock) co_return lock.error();
  const bool was_connected = sandbox->is_connected();
  CO_RETURN_IF_ERROR(co_await lifecycle.wake(*lock, if_stopped));
  handle.guest_ = sandbox->guest;
  // Whoever wakes it expects its services back.
  if (!was_connected && !sandbox->record().memory &&
      !services_of(profiles, sandbox->record()).empty())
    sandbox->services_due = after(30s);
  lock->release();
  if (Clock::now() < sandbox->services_due)
    co_await wait_for_setup(sandbox, sandbox->services_due, std::move(stop));
  co_return handle;
}

Task<Result<>> Sandboxes::amend(SandboxPtr sandbox,
                                std::function<Result<>(SandboxRecord&)> change) {
  const auto lock = co_await SandboxLock::acquire(sandbox);
  if (!lock) co_return lock.error();
  SandboxRecord record = sandbox->record();
  if (record.status == Status::deleted) co_return not_ready(*sandbox);
  CO_RETURN_IF_ERROR(change(record));
  co_return co_await registry.update(*lock, std::move(record));
}

Task<> wait_for_start(SandboxPtr sandbox, Deadline deadline, std::stop_token stop,
                      wire::EventSink on_progress) {
  const std::stop_callback wake(stop, [&] { sandbox->changed.notify(); });
  std::string told;
  while (sandbox->record().status == Status::starting && !stop.stop_requested()) {
    if (on_progress && told != sandbox->progress) {
      told = sandbox->progress;
      co_await on_progress({"progress", {"building the image: " + told}});
    } else if (!co_await sandbox->changed.wait(deadline)) {
      break;
    }
  }
}

}  // namespace paddock
