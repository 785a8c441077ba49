#include "sandboxes/diff.h"

#include <fmt/core.h>

#include "sandboxes/checkpoints.h"

namespace paddock {
namespace {

using Pins = std::vector<std::string>;

// The host reads only what is at rest.
Task<Result<std::string>> snapshot_now(Sandboxes& sandboxes, SandboxPtr sandbox, Pins& pins) {
  auto snapshot = co_await sandboxes.inventory.claim();
  if (!snapshot) co_return snapshot;
  pins.push_back(*snapshot);
  const auto turn = co_await sandbox->transition.acquire();
  if (auto made = co_await sandboxes.lifecycle.snapshot(sandbox, *snapshot, false); !made)
    co_return made.error();
  co_return snapshot;
}

Task<Result<std::string>> baseline(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, Pins& pins) {
  const auto checkpoint = find_checkpoint(sandbox->record, against);
  if (checkpoint || against.empty()) {
    const std::string& saved = checkpoint ? checkpoint->snapshot : sandbox->record.origin;
    if (!saved.empty()) sandboxes.inventory.pin(pins.emplace_back(saved));
    co_return saved;
  }
  const auto other = sandboxes.registry.find(caller, against);
  if (other) co_return co_await snapshot_now(sandboxes, *other, pins);
  co_return Error{
      Code::not_found,
      fmt::format("{} is neither a checkpoint of {} nor a sandbox", quote(against),
                  sandbox->record.name),
      sandbox->record.checkpoints.empty() ? other.error().remedy : checkpoint.error().remedy};
}

}  // namespace

Task<Result<Changes>> diff_sandbox(Sandboxes& sandboxes, Caller caller, SandboxPtr sandbox,
                                   std::string against, DiffSpec how) {
  Pins pins;
  const auto before =
      co_await baseline(sandboxes, std::move(caller), sandbox, std::move(against), pins);
  const auto after = before ? co_await snapshot_now(sandboxes, sandbox, pins) : before;
  Result<Changes> changes;
  if (after) {
    how.before = *before;
    how.after = *after;
    changes = co_await sandboxes.host.diff(std::move(how));
  }
  for (const auto& snapshot : pins) co_await sandboxes.inventory.unpin(snapshot);
  co_return after ? changes : after.error();
}

}  // namespace paddock
