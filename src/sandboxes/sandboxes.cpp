#include "sandboxes/sandboxes.h"

#include "sandboxes/setup.h"

namespace paddock {

Visit::Visit(SandboxPtr sandbox) : sandbox_(std::move(sandbox)) { ++sandbox_->visitors; }

Visit::~Visit() {
  if (!sandbox_) return;
  --sandbox_->visitors;
  sandbox_->used_unix_ms = unix_ms();
  sandbox_->idleness = {};
}

Sandboxes::Sandboxes(Store& store, Host& own_host, Traits own_traits, Profiles all_profiles,
                     std::size_t warm_count)
    : hosts(store, own_host, std::move(own_traits)),
      profiles(std::move(all_profiles)),
      links(hosts, profiles),
      registry(store),
      inventory(store, registry, hosts),
      warm_pool(inventory, own_host, warm_count),
      images(store, inventory, warm_pool),
      lifecycle(registry, inventory, hosts, links, profiles) {
  lifecycle.free_memory = std::bind_front(&MemoryPressure::make_room, &memory);
}

void Sandboxes::replace_profiles(Profiles newer) {
  profiles = std::move(newer);
  links.renew_policies();
}

Task<Result<Statistics>> Sandboxes::statistics(SandboxPtr sandbox) {
  if (!traits_of(sandbox->record).containers || !sandbox->linked())
    co_return co_await hosts.of(sandbox->record).statistics(sandbox->record.machine);
  const auto counted =
      co_await wire::call(sandbox->link->open(), wire::ReadCounters{}, {.deadline = after(10s)});
  if (!counted) co_return counted.error();
  co_return Statistics{true,
                       counted->cpu_ms,
                       0,
                       counted->memory_kills,
                       counted->refused_processes,
                       counted->memory_bytes,
                       counted->processes};
}

// NOLINTNEXTLINE(readability-make-member-function-const): a visit changes its sandbox.
Task<Result<Visit>> Sandboxes::use(Caller caller, std::string reference, std::stop_token stop) {
  const auto found = registry.find(caller, reference);
  if (!found) co_return found.error();
  Visit visit(*found);
  // Many clients give up after a minute, and should hear why first.
  co_await wait_for_start(*found, after(45s), stop);
  co_return visit;
}

Task<Result<Visit>> Sandboxes::enter(Caller caller, std::string reference, std::stop_token stop,
                                     bool even_if_stopped) {
  const auto visit = co_await use(std::move(caller), std::move(reference), stop);
  if (!visit) co_return visit.error();
  co_return co_await enter(visit->sandbox(), std::move(stop), even_if_stopped);
}

Task<Result<Visit>> Sandboxes::enter(SandboxPtr sandbox, std::stop_token stop,
                                     bool even_if_stopped) {
  Visit visit(sandbox);
  auto turn = co_await take_turn(sandbox, stop);
  if (!turn) co_return turn.error();
  const bool was_linked = sandbox->linked();
  if (auto awake = co_await lifecycle.wake(sandbox, even_if_stopped); !awake)
    co_return awake.error();
  visit.link_ = sandbox->link;
  // Whoever wakes it expects its services back.
  if (!was_linked && !sandbox->record.memory && !services_of(profiles, sandbox->record).empty())
    sandbox->services_due = after(30s);
  turn->reset();
  if (Clock::now() < sandbox->services_due)
    co_await wait_for_setup(sandbox, sandbox->services_due, std::move(stop));
  co_return visit;
}

Task<Result<>> Sandboxes::amend(SandboxPtr sandbox,
                                std::function<Result<>(SandboxRecord&)> change) {
  const auto turn = co_await take_turn(sandbox, {});
  if (!turn) co_return turn.error();
  SandboxRecord record = sandbox->record;
  if (record.status == Status::deleted) co_return not_ready(*sandbox);
  if (auto changed = change(record); !changed) co_return changed;
  co_return co_await registry.update(std::move(record));
}

Task<> wait_for_start(SandboxPtr sandbox, Deadline deadline, std::stop_token stop,
                      wire::EventSink on_progress) {
  const std::stop_callback wake(stop, [&] { sandbox->changed.notify(); });
  std::string told;
  while (sandbox->record.status == Status::starting && !stop.stop_requested()) {
    if (on_progress && told != sandbox->progress) {
      told = sandbox->progress;
      co_await on_progress({"progress", {"building the image: " + told}});
    } else if (!co_await sandbox->changed.wait(deadline)) {
      break;
    }
  }
}

}  // namespace paddock
