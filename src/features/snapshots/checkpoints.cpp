#include "features/snapshots/checkpoints.h"

#include <fmt/core.h>

#include <algorithm>

#include "sandboxes/storage.h"

namespace paddock {
namespace {

constexpr std::size_t max_checkpoints = 200;

// Checks the name, or makes one up.
Result<std::string> free_name(const SandboxRecord& record, const std::string& wanted) {
  if (record.checkpoints.size() >= max_checkpoints) {
    return Error{Code::exhausted,
                 fmt::format("{} has {} checkpoints", record.name, max_checkpoints),
                 "Delete some."};
  }
  const auto taken = [&](const auto& name) {
    return std::ranges::count(record.checkpoints, name, &Checkpoint::name) > 0;
  };
  if (taken(wanted)) {
    return Error{Code::conflict,
                 fmt::format("{} already has a checkpoint {}", record.name, quote(wanted)),
                 "Delete it first, or choose another name."};
  }
  std::string name = wanted;
  for (auto number = record.checkpoints.size() + 1; name.empty() || taken(name); ++number) {
    name = fmt::format("checkpoint-{}", number);
  }
  RETURN_IF_ERROR(check_name(name));
  return name;
}

Task<Result<>> save(Sandboxes& sandboxes, const SandboxLock& lock, Checkpoint& checkpoint) {
  const SandboxPtr& sandbox = lock.sandbox();
  const auto memory = co_await sandboxes.lifecycle.snapshot(
      lock, {.to = checkpoint.snapshot, .memory = checkpoint.memory});
  if (!memory) co_return memory.error();
  checkpoint.memory = *memory;
  SandboxRecord record = sandbox->record();
  if (!sandboxes.capabilities_of(record).containers) {
    Host& host = sandboxes.hosts.of(record);
    const auto original = co_await host.statistics(record.instance);
    const auto copy = co_await host.statistics(checkpoint.snapshot);
    if (!original || !copy) co_return (original ? copy : original).error();
    checkpoint.source = record.instance;
    checkpoint.disk_bytes = record.disk_bytes = original->disk_bytes;
    checkpoint.dump_bytes = copy->dump_bytes;
  }
  record.checkpoints.push_back(checkpoint);
  const Holdings more{.disk_bytes =
                          counted_disk_bytes(record) - counted_disk_bytes(sandbox->record())};
  CO_RETURN_IF_ERROR(sandboxes.registry.admit_more({record.workspace, record.owner}, more));
  co_return co_await sandboxes.registry.update(lock, std::move(record));
}

Task<Result<>> switch_to_copy(Sandboxes& sandboxes, const SandboxLock& lock, Checkpoint checkpoint,
                              InstanceId instance) {
  const SandboxPtr& sandbox = lock.sandbox();
  SandboxRecord record = sandbox->record();
  CO_RETURN_IF_ERROR(sandboxes.registry.begin_wake(*sandbox, record));
  sandbox->next_instance = instance;
  const Undo woken([&] {
    sandbox->waking = false;
    sandbox->next_instance.clear();
  });
  const auto before = instances_of(record);
  record.instance = std::move(instance);
  record.uploads = checkpoint.uploads;
  record.status = Status::running;
  record.memory = checkpoint.memory;
  record.notice.clear();
  record.disk_bytes = 0;
  record.restored_from = checkpoint.snapshot;
  // Going back is a way out of a full disk.
  const auto guest = co_await launch_copy(
      sandboxes, record,
      {.from = checkpoint.snapshot, .memory = checkpoint.memory, .urgent = true});
  if (!guest) co_return guest.error();
  CO_RETURN_IF_ERROR(co_await sandboxes.registry.update(lock, std::move(record)));

  sandboxes.lifecycle.adopt(lock, *guest, "was restored to a checkpoint");
  co_await sandboxes.collector.release(before);
  co_return Result<>();
}

}  // namespace

Result<Checkpoint> find_checkpoint(const SandboxRecord& record, const std::string& name) {
  Names names;
  for (const auto& checkpoint : record.checkpoints) {
    if (checkpoint.name == name) return checkpoint;
    names.push_back(checkpoint.name);
  }
  return Error{Code::not_found, fmt::format("{} has no checkpoint {}", record.name, quote(name)),
               suggest(name, names)};
}

Task<Result<GuestConnection>> launch_copy(Sandboxes& sandboxes, SandboxRecord record,
                                          CopySpec copy) {
  copy.to = record.instance;
  copy.transient = true;
  const auto copied = co_await sandboxes.hosts.of(record).copy(copy);
  if (!copied) co_return copied.error();
  if (copy.memory && !*copied) {
    co_return Error{Code::conflict, "its saved memory is missing", files_only_remedy};
  }
  co_return co_await sandboxes.lifecycle.launch(std::move(record));
}

Task<Result<Checkpoint>> create_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                           std::string name, std::optional<bool> memory,
                                           std::stop_token stop) {
  const auto lock = co_await SandboxLock::acquire(sandbox, std::move(stop));
  if (!lock) co_return lock.error();
  const auto chosen = free_name(sandbox->record(), name);
  if (!chosen) co_return chosen.error();
  const auto with_memory = wants_memory(sandboxes.capabilities_of(sandbox->record()), memory);
  if (!with_memory) co_return with_memory.error();
  const auto snapshot = co_await sandboxes.collector.claim(sandbox->record().host_key());
  if (!snapshot) co_return snapshot.error();

  Checkpoint checkpoint{*chosen, *snapshot, *with_memory, unix_ms(), sandbox->record().uploads};
  const auto saved = co_await save(sandboxes, *lock, checkpoint);
  co_await sandboxes.collector.unpin(*snapshot);
  if (!saved) co_return saved.error().during("cannot checkpoint " + sandbox->record().name);
  co_return checkpoint;
}

Task<Result<Checkpoint>> restore_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                            std::string name, std::optional<bool> memory,
                                            std::stop_token stop) {
  const auto lock = co_await SandboxLock::acquire(sandbox, std::move(stop));
  if (!lock) co_return lock.error();
  CO_RETURN_IF_ERROR(expect_settled(*sandbox));
  auto checkpoint = find_checkpoint(sandbox->record(), name);
  if (!checkpoint) co_return checkpoint;
  const auto with_memory =
      wants_memory(sandboxes.capabilities_of(sandbox->record()), memory, *checkpoint);
  if (!with_memory) co_return with_memory.error();
  checkpoint->memory = *with_memory;
  const auto instance = co_await sandboxes.collector.claim(sandbox->record().host_key());
  if (!instance) co_return instance.error();

  const auto switched = co_await switch_to_copy(sandboxes, *lock, *checkpoint, *instance);
  co_await sandboxes.collector.unpin(*instance);
  if (switched) co_return checkpoint;
  if (sandbox->record().status == Status::deleted) co_return not_ready(*sandbox);
  co_return switched.error().during(
      fmt::format("{} is as it was, since the restore failed", sandbox->record().name));
}

Task<Result<Checkpoint>> delete_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                           std::string name, std::stop_token stop) {
  const auto lock = co_await SandboxLock::acquire(sandbox, std::move(stop));
  if (!lock) co_return lock.error();
  auto checkpoint = find_checkpoint(sandbox->record(), name);
  if (!checkpoint) co_return checkpoint;
  SandboxRecord record = sandbox->record();
  std::erase_if(record.checkpoints, [&](const Checkpoint& other) { return other.name == name; });

  // Its files stay, as the sandbox's.
  if (record.restored_from == checkpoint->snapshot &&
      !sandboxes.capabilities_of(record).containers) {
    record.restored_from.clear();
    record.inherited_bytes =
        (co_await sandboxes.hosts.of(record).measure(checkpoint->snapshot)).value_or(0);
  }
  const auto before = instances_of(sandbox->record());
  CO_RETURN_IF_ERROR(co_await sandboxes.registry.update(*lock, std::move(record)));
  co_await sandboxes.collector.release(before);
  co_return checkpoint;
}

}  // namespace paddock
