#include "features/snapshots/forks.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "features/snapshots/checkpoints.h"

namespace paddock {
namespace {

// Fewer than the host has workers, so that a large fork leaves room for other callers.
constexpr int max_parallel_starts = 6;

using Forks = std::vector<SandboxLock>;

Result<std::vector<SandboxRecord>> plan(const Caller& caller, const SandboxRecord& parent,
                                        NewForks request) {
  request.labels.insert(parent.labels.begin(), parent.labels.end());
  const std::string stem = request.name.empty()
                               ? fmt::format("{}-{}", parent.name.substr(0, 50), random_text(4))
                               : request.name;

  std::vector<SandboxRecord> records;
  for (std::int64_t number = 1; number <= request.count; ++number) {
    request.name = request.count == 1 ? stem : fmt::format("{}-{}", stem, number);
    auto record = new_identity(caller, request, request.idempotency_key);
    if (!record) return record.error();
    if (!records.empty()) record->created_unix_ms = records[0].created_unix_ms;
    take_settings(parent, *record);
    record->parent = parent.id;
    record->lineage = parent.lineage;
    record->created = parent.created;
    records.push_back(std::move(*record));
  }
  return records;
}

// Starts forks one after another, sharing them with its twins, until one fails.
class Starter {
 public:
  Starter(Sandboxes& sandboxes, const Forks& forks, bool memory, std::stop_token stop)
      : sandboxes_(sandboxes), forks_(forks), memory_(memory), stop_(std::move(stop)) {}

  Task<Result<>> run() {
    std::vector<Task<>> twins;
    twins.reserve(max_parallel_starts);
    for (int i = 0; i < max_parallel_starts; ++i) twins.push_back(work());
    co_await all_of(std::move(twins));
    co_return outcome_;
  }

 private:
  Task<> work() {
    while (outcome_ && next_ < forks_.size()) {
      if (stop_.stop_requested()) {
        outcome_ = call_cancelled();
        break;
      }
      const SandboxLock& fork = forks_[next_++];
      const auto guest = co_await launch_copy(sandboxes_, fork.record(),
                                              {.from = fork.record().origin, .memory = memory_});
      if (guest) sandboxes_.lifecycle.adopt(fork, *guest);
      // One that someone deletes meanwhile does not take the others along.
      if (!guest && outcome_ && !fork.sandbox()->deleting) outcome_ = guest.error();
    }
  }

  Sandboxes& sandboxes_;
  const Forks& forks_;
  bool memory_;
  std::stop_token stop_;
  std::size_t next_ = 0;
  Result<> outcome_;
};

// Before any is started, so that a request which cannot fit disturbs nobody.
Task<Result<>> make_room_for(Sandboxes& sandboxes, SandboxRecord parent, std::string source,
                             std::int64_t count) {
  const auto original = co_await sandboxes.hosts.of(parent).statistics(std::move(source));
  if (!original) co_return original.error();
  // They share the memory, apart from page tables and what each changes as it starts.
  const std::int64_t each =
      std::min(original->dump_bytes, (2 * mib) + (original->dump_bytes / 256));
  if (co_await sandboxes.memory.make_room(parent.host_key(),
                                          original->unshared_bytes() + (count * each)))
    co_return Result<>();
  co_return Error{Code::exhausted,
                  fmt::format("the machine is short of memory: {} forks of {} do not fit", count,
                              rough_size(original->dump_bytes)),
                  "Ask for fewer, set memory to false, or stop or delete other sandboxes."};
}

Task<Result<>> start_all(Sandboxes& sandboxes, const Forks& forks, bool memory,
                         std::stop_token stop) {
  Starter starter(sandboxes, forks, memory, std::move(stop));
  CO_RETURN_IF_ERROR(co_await starter.run());

  // In one transaction, so that a crash too leaves all of them or none.
  std::vector<Registry::Update> updates;
  for (const auto& fork : forks) {
    if (fork.sandbox()->deleting) continue;
    SandboxRecord record = fork.record();
    record.status = Status::running;
    record.memory = memory;
    updates.push_back({fork, std::move(record)});
  }
  co_return co_await sandboxes.registry.update(std::move(updates));
}

}  // namespace

Task<Result<std::vector<SandboxPtr>>> fork_sandbox(Sandboxes& sandboxes, Caller caller,
                                                   SandboxPtr parent, NewForks request,
                                                   std::stop_token stop) {
  auto lock = co_await SandboxLock::acquire(parent, stop);
  if (!lock) co_return lock.error();
  CO_RETURN_IF_ERROR(expect_settled(*parent));
  CO_RETURN_IF_ERROR(sandboxes.guests.check_launch(parent->record()));
  CO_RETURN_IF_ERROR(sandboxes.hosts.expect_open(parent->record()));
  auto records = plan(caller, parent->record(), request);
  if (!records) co_return records.error();
  const auto saved =
      request.checkpoint.empty()
          ? Checkpoint{.snapshot = new_id("m"), .memory = true, .uploads = parent->record().uploads}
          : find_checkpoint(parent->record(), request.checkpoint);
  if (!saved) co_return saved.error();
  auto memory = wants_memory(sandboxes.capabilities_of(parent->record()), request.memory, *saved);
  if (!memory) co_return memory.error();

  // Names are claimed before the parent is disturbed. The records also keep the snapshot alive.
  for (auto& record : *records) {
    record.origin = saved->snapshot;
    record.uploads = saved->uploads;
    for (LifecycleHooks* hooks : sandboxes.registry.hooks())
      hooks->on_fork(parent->record(), record);
  }
  const auto forks = co_await sandboxes.registry.add(std::move(*records));
  if (!forks) co_return forks.error();
  const bool is_live = request.checkpoint.empty();
  if (*memory && request.count > 1) {
    const auto fits = co_await make_room_for(sandboxes, parent->record(),
                                             is_live ? parent->record().instance : saved->snapshot,
                                             request.count);
    if (!fits) memory = fits.error();
  }
  if (memory && is_live) {
    memory = co_await sandboxes.lifecycle.snapshot(
        *lock, {.to = saved->snapshot, .memory = *memory, .transient = true});
  }
  lock->release();

  Result<> started = memory ? Result<>() : memory.error();
  if (started) started = co_await start_all(sandboxes, *forks, *memory, stop);
  std::vector<SandboxPtr> made;
  for (const auto& fork : *forks) {
    made.push_back(fork.sandbox());
    if (!started) std::ignore = co_await sandboxes.lifecycle.destroy(fork);
  }
  if (!started) co_return started.error().during("cannot fork " + parent->record().name);

  // From now on the snapshot serves only for diffs, and its memory can go.
  spawn(sandboxes.collector.release({{saved->snapshot, Need::everything}}));
  co_return made;
}

}  // namespace paddock
