#include "sandboxes/forks.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "sandboxes/checkpoints.h"

namespace paddock {
namespace {

// Fewer than the host has workers, so that a large fork leaves room for other callers.
constexpr int max_parallel_starts = 6;

using Forks = std::vector<Registry::Added>;

Result<std::vector<SandboxRecord>> plan(const Caller& caller, const SandboxRecord& parent,
                                        NewForks request) {
  request.labels.insert(parent.labels.begin(), parent.labels.end());
  const std::string stem = request.name.empty()
                               ? fmt::format("{}-{}", parent.name.substr(0, 50), random_text(4))
                               : request.name;

  std::vector<SandboxRecord> records;
  for (std::int64_t number = 1; number <= request.count; ++number) {
    request.name = request.count == 1 ? stem : fmt::format("{}-{}", stem, number);
    auto record = new_identity(caller, request);
    if (!record) return record.error();
    if (!records.empty()) record->created_unix_ms = records[0].created_unix_ms;
    record->host = parent.host;
    record->profile = parent.profile;
    record->size = parent.size;
    record->limits = parent.limits;
    record->image_name = parent.image_name;
    record->image = parent.image;
    record->parent = parent.id;
    record->idle_timeout_ms = parent.idle_timeout_ms;
    record->services = parent.services;
    record->lineage = parent.lineage;
    record->created = parent.created;
    record->env = parent.env;
    record->secrets = parent.secrets;
    record->given_secrets = parent.given_secrets;
    record->max_cost = parent.max_cost;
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
      const SandboxPtr fork = forks_[next_++].sandbox;
      const auto link =
          stop_.stop_requested()
              ? Result<Link>(call_cancelled())
              : co_await launch_copy(sandboxes_, fork->record,
                                     {.from = fork->record.origin, .memory = memory_});
      if (link) sandboxes_.lifecycle.adopt(fork, *link);
      // One that someone deletes meanwhile does not take the others along.
      if (!link && outcome_ && !fork->deleting) outcome_ = link.error();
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
  if (co_await sandboxes.memory.make_room(parent.host_key(), count * original->dump_bytes))
    co_return Result<>();
  co_return Error{Code::exhausted,
                  fmt::format("the machine is short of memory: {} forks of {} each do not fit",
                              count, rough_size(original->dump_bytes)),
                  "Ask for fewer, set memory to false, or stop or delete other sandboxes."};
}

Task<Result<>> start_all(Sandboxes& sandboxes, const Forks& forks, bool memory,
                         std::stop_token stop) {
  Starter starter(sandboxes, forks, memory, std::move(stop));
  if (auto started = co_await starter.run(); !started) co_return started;

  // In one transaction, so that a crash too leaves all of them or none.
  std::vector<SandboxRecord> records;
  for (const auto& fork : forks) {
    if (fork.sandbox->deleting) continue;
    SandboxRecord& record = records.emplace_back(fork.sandbox->record);
    record.status = Status::running;
    record.memory = memory;
  }
  co_return co_await sandboxes.registry.update(std::move(records));
}

}  // namespace

Task<Result<std::vector<SandboxPtr>>> fork_sandbox(Sandboxes& sandboxes, Caller caller,
                                                   SandboxPtr parent, NewForks request,
                                                   std::stop_token stop) {
  auto turn = co_await take_turn(parent, stop);
  if (!turn) co_return turn.error();
  if (auto settled = expect_settled(*parent); !settled) co_return settled.error();
  if (auto clean = sandboxes.links.check_launch(parent->record); !clean) co_return clean.error();
  if (auto open = sandboxes.hosts.expect_open(parent->record); !open) co_return open.error();
  auto records = plan(caller, parent->record, request);
  if (!records) co_return records.error();
  const auto saved =
      request.checkpoint.empty()
          ? Checkpoint{.snapshot = new_id("m"), .memory = true, .uploads = parent->record.uploads}
          : find_checkpoint(parent->record, request.checkpoint);
  if (!saved) co_return saved.error();
  auto memory = wants_memory(sandboxes.traits_of(parent->record), request.memory, *saved);
  if (!memory) co_return memory.error();

  // Names are claimed before the parent is disturbed. The records also keep the snapshot alive.
  for (auto& record : *records) {
    record.origin = saved->snapshot;
    record.uploads = saved->uploads;
  }
  const auto forks = co_await sandboxes.registry.add(std::move(*records));
  if (!forks) co_return forks.error();
  const bool is_live = request.checkpoint.empty();
  if (*memory && request.count > 1) {
    const auto fits =
        co_await make_room_for(sandboxes, parent->record,
                               is_live ? parent->record.machine : saved->snapshot, request.count);
    if (!fits) memory = fits.error();
  }
  if (memory && is_live) {
    memory = co_await sandboxes.lifecycle.snapshot(
        parent, {.to = saved->snapshot, .memory = *memory, .transient = true});
  }
  turn->reset();

  const auto started =
      memory ? co_await start_all(sandboxes, *forks, *memory, stop) : Result<>(memory.error());
  std::vector<SandboxPtr> made;
  for (const auto& fork : *forks) {
    made.push_back(fork.sandbox);
    if (!started) std::ignore = co_await sandboxes.lifecycle.destroy(fork.sandbox);
  }
  if (!started) co_return started.error().during("cannot fork " + parent->record.name);

  // From now on the snapshot serves only for diffs, and its memory can go.
  spawn(sandboxes.inventory.release({{saved->snapshot, Need::everything}}));
  co_return made;
}

}  // namespace paddock
