#include "sandboxes/sweeper.h"

#include <fmt/core.h>

#include <set>

#include "base/log.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

constexpr auto interval = 250ms;

constexpr Milliseconds expiry_warning = 1min;

// When it will have been at rest and unused for as long as its limits keep one.
std::int64_t kept_until_unix_ms(const Accounts& accounts, const Sandbox& sandbox) {
  const SandboxRecord& record = sandbox.record();
  std::int64_t until = INT64_MAX;
  if (record.status == Status::running || record.status == Status::starting ||
      sandbox.open_handles > 0 || is_held(record))
    return until;
  for (const auto& entry : accounts.quotas(record.workspace, record.owner)) {
    if (const auto seconds = entry.first.keep_seconds; seconds && *seconds < INT32_MAX)
      until = std::min(until, sandbox.used_unix_ms + (1000 * *seconds));
  }
  return until;
}

bool is_unused_for_too_long(const Accounts& accounts, const Sandbox& sandbox) {
  return kept_until_unix_ms(accounts, sandbox) <= unix_ms();
}

void announce_expiry(const Registry& registry, const Accounts& accounts, Sandbox& sandbox) {
  const SandboxRecord& record = sandbox.record();
  const std::int64_t at =
      std::min(kept_until_unix_ms(accounts, sandbox), record.expires_unix_ms.value_or(INT64_MAX));
  if (at > unix_ms() + expiry_warning.count() || record.status == Status::starting ||
      std::exchange(sandbox.announced_expiry_unix_ms, at) == at)
    return;
  const bool stops = at == record.expires_unix_ms &&
                     record.own.on_expiry.value_or(OnExpiry::remove) != OnExpiry::remove;
  announce(registry.hooks(), record,
           {EventType::expiring,
            fmt::format("It will be {} at {}.", stops ? "stopped" : "deleted", format_time(at))});
}

bool is_past_its_time(const Sandbox& sandbox) {
  return sandbox.record().expires_unix_ms.value_or(INT64_MAX) <= unix_ms() &&
         sandbox.progress.empty();
}

bool is_due_to_stop(const Sandbox& sandbox) {
  return is_past_its_time(sandbox) && expect_settled(sandbox) &&
         sandbox.record().own.on_expiry.value_or(OnExpiry::remove) != OnExpiry::remove;
}

bool has_expired(const Accounts& accounts, const Sandbox& sandbox) {
  return sandbox.abandoned || (is_past_its_time(sandbox) && !is_due_to_stop(sandbox)) ||
         is_unused_for_too_long(accounts, sandbox);
}

// One that cannot be stopped runs on, and is tried again.
Task<Result<>> stop_at_expiry(Sandboxes& sandboxes, const SandboxLock& lock) {
  constexpr Milliseconds pause = 30s;
  const Keep keep = lock.record().own.on_expiry == OnExpiry::stop
                        ? most_that_is_kept(sandboxes.capabilities_of(lock.record()))
                        : Keep::files;
  Result<> stopped;
  if (lock.record().status != Status::stopped)
    stopped = co_await sandboxes.lifecycle.hibernate(lock, Status::stopped, keep);
  if (lock.record().status == Status::deleted) co_return Result<>();
  SandboxRecord record = lock.record();
  record.expires_unix_ms = stopped ? std::nullopt : std::optional(unix_ms() + pause.count());
  // Its hooks have run, and its expiry has been announced.
  lock.sandbox()->stop_retry_unix_ms = lock.sandbox()->announced_expiry_unix_ms =
      record.expires_unix_ms.value_or(0);
  sandboxes.registry.update_in_memory(lock, record);
  const auto saved = co_await sandboxes.registry.update(lock, std::move(record));
  co_return stopped ? saved : stopped;
}

bool may_be_idle(const Sandboxes& sandboxes, Sandbox& sandbox) {
  if (sandbox.record().status != Status::running ||
      !sandboxes.hosts.online(sandbox.record().host_key()) ||
      !sandboxes.capabilities_of(sandbox.record()).sleeps)
    return false;
  if (sandbox.open_handles > 0 || is_held(sandbox.record()) || Clock::now() < sandbox.setup_grace)
    sandbox.idleness = {};
  const auto timeout = idle_timeout_of(sandboxes.profiles, sandbox.record());
  return timeout > 0s && sandbox.open_handles == 0 && sandbox.idleness.due(Clock::now(), timeout);
}

Task<Result<>> sleep_if_idle(Sandboxes& sandboxes, const SandboxLock& lock) {
  const SandboxPtr& sandbox = lock.sandbox();
  const auto statistics = co_await sandboxes.statistics(sandbox);
  if (!statistics) co_return statistics.error();
  if (!may_be_idle(sandboxes, *sandbox) ||
      !sandbox->idleness.sleepy(Clock::now(),
                                idle_timeout_of(sandboxes.profiles, sandbox->record()),
                                statistics->cpu_ms, sandbox->carried_bytes())) {
    co_return Result<>();
  }
  auto slept = co_await sandboxes.lifecycle.hibernate(
      lock, Status::sleeping, most_that_is_kept(sandboxes.capabilities_of(sandbox->record())));
  // Its processes are worth more than its sleep. It is tried again after another timeout.
  sandbox->idleness = {};
  sandbox->sleepless = slept ? "" : slept.error().cause;
  co_return slept;
}

// A fork or a diff uses one without waking it, and a restart must not forget that.
bool has_unsaved_use(const Sandbox& sandbox) {
  const Status status = sandbox.record().status;
  return (status == Status::sleeping || status == Status::stopped) &&
         sandbox.used_unix_ms - sandbox.record().used_unix_ms > 60'000;
}

Task<> save_use(Sandboxes& sandboxes, SandboxPtr sandbox) {
  std::ignore =
      co_await sandboxes.amend(std::move(sandbox), [](SandboxRecord&) { return Result<>(); });
}

// A fork outlives its parent, whose files are then its own. One at a time, since that reads them.
Task<> count_inherited_files(Sandboxes& sandboxes) {
  for (;; co_await sleep_for(5s)) {
    for (const auto& sandbox : sandboxes.registry.all()) {
      const SandboxRecord& record = sandbox->record();
      if (record.parent.empty() || record.inherited_bytes > 0 || !expect_settled(*sandbox) ||
          !sandboxes.capabilities_of(record).stores_images ||
          sandboxes.registry.with_id(record.parent))
        continue;
      const auto bytes = co_await sandboxes.hosts.of(record).measure(record.origin);
      std::ignore = co_await sandboxes.amend(sandbox, [&](SandboxRecord& changed) {
        changed.inherited_bytes = std::max<std::int64_t>(bytes.value_or(0), 1);
        return Result<>();
      });
    }
  }
}

Task<> look_after(Sandboxes& sandboxes, const Accounts& accounts, SandboxPtr sandbox) {
  const auto lock = co_await SandboxLock::acquire_eventually(sandbox);
  Result<> done;
  if (has_expired(accounts, *sandbox)) {
    done = co_await sandboxes.lifecycle.destroy(lock);
  } else if (is_due_to_stop(*sandbox)) {
    done = co_await stop_at_expiry(sandboxes, lock);
  } else {
    done = co_await sleep_if_idle(sandboxes, lock);
  }
  if (!done) log("cannot put {} away: {}", sandbox->record().name, done.error().cause);
}

bool is_due_for_stop_hooks(const Sandboxes& sandboxes, const Accounts& accounts,
                           const Sandbox& sandbox) {
  const SandboxRecord& record = sandbox.record();
  return (record.status == Status::running || record.status == Status::sleeping) &&
         !sandbox.abandoned && record.expires_unix_ms != sandbox.stop_retry_unix_ms &&
         !profile_of(sandboxes.profiles, record.profile).on_stop.empty() &&
         (has_expired(accounts, sandbox) || is_due_to_stop(sandbox));
}

// Under a limit on running sandboxes, sleeping ones are woken one at a time. Several would fill the
// limit, and the hooks of the rest could not run.
bool has_room_for_hooks(const Accounts& accounts, const SandboxRecord& record,
                        const Semaphore& turns, bool is_first) {
  const auto is_limit = [](const auto& entry) { return entry.first.running.has_value(); };
  return !turns.busy() &&
         (is_first || record.status != Status::sleeping ||
          std::ranges::none_of(accounts.quotas(record.workspace, record.owner), is_limit));
}

std::set<std::string> workspaces_with_hooks(const Registry& registry) {
  std::set<std::string> names;
  for (const auto& sandbox : registry.all()) {
    if (sandbox->expiring) names.insert(sandbox->record().workspace);
  }
  return names;
}

Task<> expire_after_hooks(Sandboxes& sandboxes, const Accounts& accounts, SandboxPtr sandbox) {
  sandbox->expiring = true;
  const bool was_unused = is_unused_for_too_long(accounts, *sandbox);
  const std::int64_t uses = sandbox->uses;
  std::ignore = co_await sandboxes.registry.before_stop(sandbox);
  // The hooks are no use that would save it.
  sandbox->abandoned = was_unused && sandbox->open_handles == 0 && sandbox->uses == uses;
  co_await look_after(sandboxes, accounts, sandbox);
  sandbox->expiring = false;
}

}  // namespace

Task<> sweep_sandboxes(Sandboxes& sandboxes, const Accounts& accounts) {
  // Few, since callers who wait come first. Apart, so that a slow dump delays no deletion.
  Semaphore sleeping(2);
  Semaphore deleting(4);
  std::map<std::string, Semaphore> running_hooks;  // By workspace.
  spawn(count_inherited_files(sandboxes));
  while (true) {
    co_await sleep_for(interval);
    std::set<std::string> with_hooks = workspaces_with_hooks(sandboxes.registry);
    for (const auto& sandbox : sandboxes.registry.all()) {
      if (sandbox->is_locked() || sandbox->expiring) continue;
      announce_expiry(sandboxes.registry, accounts, *sandbox);
      if (is_due_for_stop_hooks(sandboxes, accounts, *sandbox)) {
        Semaphore& turns = running_hooks.try_emplace(sandbox->record().workspace, 8).first->second;
        const bool is_first = with_hooks.insert(sandbox->record().workspace).second;
        if (has_room_for_hooks(accounts, sandbox->record(), turns, is_first))
          spawn(
              holding(expire_after_hooks(sandboxes, accounts, sandbox), co_await turns.acquire()));
        continue;
      }
      if (has_unsaved_use(*sandbox)) spawn(save_use(sandboxes, sandbox));
      // A host that a workspace brought could hold a slot for ever.
      if (!sandboxes.capabilities_of(sandbox->record()).is_trusted) {
        if (has_expired(accounts, *sandbox) || is_due_to_stop(*sandbox) ||
            may_be_idle(sandboxes, *sandbox))
          spawn(look_after(sandboxes, accounts, sandbox));
      } else if (has_expired(accounts, *sandbox)) {
        spawn(holding(look_after(sandboxes, accounts, sandbox), co_await deleting.acquire()));
      } else if ((is_due_to_stop(*sandbox) || may_be_idle(sandboxes, *sandbox)) &&
                 !sleeping.busy()) {
        spawn(holding(look_after(sandboxes, accounts, sandbox), co_await sleeping.acquire()));
      }
    }
  }
}

}  // namespace paddock
