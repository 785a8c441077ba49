#include "sandboxes/sweeper.h"

#include "base/log.h"
#include "sandboxes/admission.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr auto interval = 250ms;

bool has_expired(const Accounts& accounts, const Sandbox& sandbox) {
  return sandbox.record.expires_unix_ms.value_or(INT64_MAX) <= unix_ms() ||
         is_abandoned(accounts, sandbox);
}

bool may_be_idle(const Sandboxes& sandboxes, Sandbox& sandbox) {
  if (sandbox.record.status != Status::running ||
      !sandboxes.hosts.online(sandbox.record.host_key()) ||
      !sandboxes.traits_of(sandbox.record).no_sleep.empty())
    return false;
  if (sandbox.visitors > 0 || is_held(sandbox.record) || Clock::now() < sandbox.setup_grace)
    sandbox.idleness = {};
  const auto timeout = idle_timeout_of(sandboxes.profiles, sandbox.record);
  return timeout > 0s && sandbox.visitors == 0 && sandbox.idleness.due(Clock::now(), timeout);
}

Task<Result<>> sleep_if_idle(Sandboxes& sandboxes, SandboxPtr sandbox) {
  const auto statistics = co_await sandboxes.statistics(sandbox);
  if (!statistics) co_return statistics.error();
  if (!may_be_idle(sandboxes, *sandbox) ||
      !sandbox->idleness.sleepy(Clock::now(), idle_timeout_of(sandboxes.profiles, sandbox->record),
                                statistics->cpu_ms, sandbox->carried_bytes())) {
    co_return Result<>();
  }
  auto slept = co_await sandboxes.lifecycle.hibernate(
      sandbox, Status::sleeping, sandboxes.traits_of(sandbox->record).no_memory.empty());
  // Its processes are worth more than its sleep. It is tried again after another timeout.
  sandbox->idleness = {};
  sandbox->sleepless = slept ? "" : slept.error().cause;
  co_return slept;
}

// A fork or a diff uses one without waking it, and a restart must not forget that.
bool has_unsaved_use(const Sandbox& sandbox) {
  const Status status = sandbox.record.status;
  return (status == Status::sleeping || status == Status::stopped) &&
         sandbox.used_unix_ms - sandbox.record.used_unix_ms > 60'000;
}

Task<> save_use(Sandboxes& sandboxes, SandboxPtr sandbox) {
  std::ignore =
      co_await sandboxes.amend(std::move(sandbox), [](SandboxRecord&) { return Result<>(); });
}

// A fork outlives its parent, whose files are then its own. One at a time, since that reads them.
Task<> count_inherited_files(Sandboxes& sandboxes) {
  for (;; co_await sleep_for(5s)) {
    for (const auto& sandbox : sandboxes.registry.all()) {
      const SandboxRecord& record = sandbox->record;
      if (record.parent.empty() || record.inherited_bytes > 0 || !expect_settled(*sandbox) ||
          !record.host_key().empty() || sandboxes.registry.with_id(record.parent))
        continue;
      const auto bytes = co_await sandboxes.hosts.local().measure(record.origin);
      std::ignore = co_await sandboxes.amend(sandbox, [&](SandboxRecord& changed) {
        changed.inherited_bytes = std::max<std::int64_t>(bytes.value_or(0), 1);
        return Result<>();
      });
    }
  }
}

Task<> look_after(Sandboxes& sandboxes, const Accounts& accounts, SandboxPtr sandbox) {
  const auto turn = co_await sandbox->transition.acquire();
  const auto done = co_await (has_expired(accounts, *sandbox) ? sandboxes.lifecycle.destroy(sandbox)
                                                              : sleep_if_idle(sandboxes, sandbox));
  if (!done) log("cannot put {} away: {}", sandbox->record.name, done.error().cause);
}

}  // namespace

Task<> sweep_sandboxes(Sandboxes& sandboxes, const Accounts& accounts) {
  // Few, since callers who wait come first. Apart, so that a slow dump delays no deletion.
  Semaphore sleeping(2);
  Semaphore deleting(4);
  spawn(count_inherited_files(sandboxes));
  while (true) {
    co_await sleep_for(interval);
    for (const auto& sandbox : sandboxes.registry.all()) {
      if (sandbox->transition.busy()) continue;
      if (has_unsaved_use(*sandbox)) spawn(save_use(sandboxes, sandbox));
      // A host that a workspace brought could hold a slot for ever.
      if (!sandbox->record.host_key().empty()) {
        if (has_expired(accounts, *sandbox) || may_be_idle(sandboxes, *sandbox))
          spawn(look_after(sandboxes, accounts, sandbox));
      } else if (has_expired(accounts, *sandbox)) {
        spawn(holding(look_after(sandboxes, accounts, sandbox), co_await deleting.acquire()));
      } else if (may_be_idle(sandboxes, *sandbox) && !sleeping.busy()) {
        spawn(holding(look_after(sandboxes, accounts, sandbox), co_await sleeping.acquire()));
      }
    }
  }
}

}  // namespace paddock
