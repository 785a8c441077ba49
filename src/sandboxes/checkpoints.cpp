#include "sandboxes/checkpoints.h"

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
  if (auto valid = check_name(name); !valid) return valid.error();
  return name;
}

Task<Result<>> save(Sandboxes& sandboxes, SandboxPtr sandbox, Checkpoint& checkpoint) {
  const auto memory = co_await sandboxes.lifecycle.snapshot(
      sandbox, {.to = checkpoint.snapshot, .memory = checkpoint.memory});
  if (!memory) co_return memory.error();
  checkpoint.memory = *memory;
  SandboxRecord record = sandbox->record;
  if (!sandboxes.traits_of(record).containers) {
    Host& host = sandboxes.hosts.of(record);
    const auto original = co_await host.statistics(record.machine);
    const auto copy = co_await host.statistics(checkpoint.snapshot);
    if (!original || !copy) co_return (original ? copy : original).error();
    checkpoint.source = record.machine;
    checkpoint.disk_bytes = record.disk_bytes = original->disk_bytes;
    checkpoint.dump_bytes = copy->dump_bytes;
  }
  record.checkpoints.push_back(checkpoint);
  const Holdings more{.disk_bytes =
                          counted_disk_bytes(record) - counted_disk_bytes(sandbox->record)};
  if (auto fits = sandboxes.registry.oversight.admit_more({record.workspace, record.owner}, more);
      !fits)
    co_return fits;
  co_return co_await sandboxes.registry.update(std::move(record));
}

Task<Result<>> switch_to_copy(Sandboxes& sandboxes, SandboxPtr sandbox, Checkpoint checkpoint,
                              std::string machine) {
  SandboxRecord record = sandbox->record;
  if (auto admitted = sandboxes.registry.begin_wake(*sandbox, record); !admitted)
    co_return admitted;
  sandbox->next_machine = machine;
  const Undo woken([&] {
    sandbox->waking = false;
    sandbox->next_machine.clear();
  });
  const auto before = machines_of(record);
  record.machine = std::move(machine);
  record.uploads = checkpoint.uploads;
  record.status = Status::running;
  record.memory = checkpoint.memory;
  record.notice.clear();
  record.disk_bytes = 0;
  record.restored_from = checkpoint.snapshot;
  // Going back is a way out of a full disk.
  const auto link = co_await launch_copy(
      sandboxes, record,
      {.from = checkpoint.snapshot, .memory = checkpoint.memory, .urgent = true});
  if (!link) co_return link.error();
  if (auto saved = co_await sandboxes.registry.update(std::move(record)); !saved) co_return saved;

  sandboxes.lifecycle.adopt(sandbox, *link, "was restored to a checkpoint");
  co_await sandboxes.inventory.release(before);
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

Result<bool> wants_memory(const Traits& traits, std::optional<bool> asked,
                          const Checkpoint& source) {
  const bool possible = traits.no_memory.empty() && source.memory;
  if (possible || asked != true) return possible && asked.value_or(true);
  return Error{Code::conflict,
               source.memory ? "this host cannot keep memory: " + traits.no_memory
                             : "the checkpoint " + quote(source.name) + " has only files",
               "Leave memory out, to keep only files."};
}

Task<Result<Link>> launch_copy(Sandboxes& sandboxes, SandboxRecord record, CopySpec copy) {
  copy.to = record.machine;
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
  const auto turn = co_await take_turn(sandbox, std::move(stop));
  if (!turn) co_return turn.error();
  const auto chosen = free_name(sandbox->record, name);
  if (!chosen) co_return chosen.error();
  const auto with_memory = wants_memory(sandboxes.traits_of(sandbox->record), memory);
  if (!with_memory) co_return with_memory.error();
  const auto snapshot = co_await sandboxes.inventory.claim(sandbox->record.host_key());
  if (!snapshot) co_return snapshot.error();

  Checkpoint checkpoint{*chosen, *snapshot, *with_memory, unix_ms(), sandbox->record.uploads};
  const auto saved = co_await save(sandboxes, sandbox, checkpoint);
  co_await sandboxes.inventory.unpin(*snapshot);
  if (!saved) co_return saved.error().during("cannot checkpoint " + sandbox->record.name);
  co_return checkpoint;
}

Task<Result<Checkpoint>> restore_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                            std::string name, std::optional<bool> memory,
                                            std::stop_token stop) {
  const auto turn = co_await take_turn(sandbox, std::move(stop));
  if (!turn) co_return turn.error();
  if (auto settled = expect_settled(*sandbox); !settled) co_return settled.error();
  auto checkpoint = find_checkpoint(sandbox->record, name);
  if (!checkpoint) co_return checkpoint;
  const auto with_memory = wants_memory(sandboxes.traits_of(sandbox->record), memory, *checkpoint);
  if (!with_memory) co_return with_memory.error();
  checkpoint->memory = *with_memory;
  const auto machine = co_await sandboxes.inventory.claim(sandbox->record.host_key());
  if (!machine) co_return machine.error();

  const auto switched = co_await switch_to_copy(sandboxes, sandbox, *checkpoint, *machine);
  co_await sandboxes.inventory.unpin(*machine);
  if (switched) co_return checkpoint;
  if (sandbox->record.status == Status::deleted) co_return not_ready(*sandbox);
  co_return switched.error().during(
      fmt::format("{} is as it was, since the restore failed", sandbox->record.name));
}

Task<Result<Checkpoint>> delete_checkpoint(Sandboxes& sandboxes, SandboxPtr sandbox,
                                           std::string name, std::stop_token stop) {
  const auto turn = co_await take_turn(sandbox, std::move(stop));
  if (!turn) co_return turn.error();
  auto checkpoint = find_checkpoint(sandbox->record, name);
  if (!checkpoint) co_return checkpoint;
  SandboxRecord record = sandbox->record;
  std::erase_if(record.checkpoints, [&](const Checkpoint& other) { return other.name == name; });

  // Its files stay, as the sandbox's.
  if (record.restored_from == checkpoint->snapshot && !sandboxes.traits_of(record).containers) {
    record.restored_from.clear();
    record.inherited_bytes =
        (co_await sandboxes.hosts.of(record).measure(checkpoint->snapshot)).value_or(0);
  }
  const auto before = machines_of(sandbox->record);
  if (auto deleted = co_await sandboxes.registry.update(std::move(record)); !deleted)
    co_return deleted.error();
  co_await sandboxes.inventory.release(before);
  co_return checkpoint;
}

}  // namespace paddock
