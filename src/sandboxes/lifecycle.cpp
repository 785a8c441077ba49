#include "sandboxes/lifecycle.h"

#include <fmt/core.h>

#include "base/log.h"
#include "sandboxes/memory_pressure.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

std::string processes_lost(std::string_view how) {
  return fmt::format("The sandbox's processes were lost{}. Its files are kept.", how);
}

// For an instance that has ended without being asked to. It boots from its disk at its next use.
SandboxRecord after_loss(SandboxRecord record, const std::string& ended_by = {}) {
  record.status = Status::sleeping;
  record.memory = false;
  record.notice = ended_by.empty() ? processes_lost(", in a reboot of its machine or a crash")
                                   : "The sandbox's processes were lost, because " +
                                         one_line(ended_by, 500) + ".";
  return record;
}

// Neither its memory nor its disk may be kept while a secret's value is there.
Result<> expect_no_exposure(const Sandbox& sandbox) {
  if (sandbox.exposing_jobs.empty()) return {};
  return Error{Code::conflict,
               fmt::format("the job {} holds a secret", *sandbox.exposing_jobs.begin()),
               "Wait for it to end, or kill it."};
}

void disconnect_guest(Sandbox& sandbox, std::string_view why) {
  if (const auto guest = std::exchange(sandbox.guest, nullptr)) {
    guest->close({Code::conflict, fmt::format("{} {}", sandbox.record().name, why), {}});
  }
}

// A guest that is killed during a dump ends without closing its stream.
Task<> close_once_ended(Host& host, InstanceId instance, GuestConnection guest,
                        std::weak_ptr<int> wanted) {
  for (co_await sleep_for(250ms); !wanted.expired(); co_await sleep_for(250ms)) {
    if (const auto now = co_await host.statistics(instance);
        now && !now->running && !wanted.expired())
      guest->close({Code::unavailable, "the guest ended while it was being saved", "Try again."});
  }
}

// Records of earlier releases have no sizes.
void take_sizes(SandboxRecord& record, const std::map<std::string, InstanceState>& instances) {
  if (const auto own = instances.find(record.instance); own != instances.end()) {
    record.disk_bytes = own->second.disk_bytes;
    record.dump_bytes = own->second.dump_bytes;
  }
  for (Checkpoint& checkpoint : record.checkpoints) {
    if (const auto saved = instances.find(checkpoint.snapshot); saved != instances.end())
      checkpoint.dump_bytes = saved->second.dump_bytes;
  }
}

}  // namespace

Error not_ready(const Sandbox& sandbox) {
  const std::string& name = sandbox.record().name;
  switch (sandbox.record().status) {
    case Status::starting:
      return {Code::unavailable,
              fmt::format("{} is still starting: its image is being built ({})", name,
                          sandbox.progress),
              "This happens once and takes a few minutes. Try again."};
    case Status::stopped:
      return {Code::conflict, name + " is stopped; start it first", {}};
    case Status::failed:
      return {Code::conflict, fmt::format("{} failed: {}", name, sandbox.record().notice),
              "Delete it, and create another."};
    default:
      return {Code::not_found, name + " was deleted", "Create another sandbox."};
  }
}

Result<> expect_settled(const Sandbox& sandbox) {
  const Status status = sandbox.record().status;
  if (status == Status::running || status == Status::sleeping || status == Status::stopped)
    return {};
  return not_ready(sandbox);
}

Task<Result<>> Lifecycle::recover() {
  CO_RETURN_IF_ERROR(co_await registry_.load());
  for (const auto& sandbox : registry_.all()) {
    // Its on_create hooks have run on without a gateway.
    if (!sandbox->record().created && !sandbox->record().lineage.empty() &&
        !profile_of(profiles_, sandbox->record().profile).on_create.empty()) {
      sandbox->announced_setup = wire::SetupPhase::creating;
      if (sandbox->record().status == Status::running)
        sandbox->setup = {wire::SetupPhase::creating};
    }
    const bool ends_with_gateway = sandbox->record().internal && !sandbox->record().builds_images;
    if (sandbox->record().status != Status::starting && !ends_with_gateway) continue;
    if (auto gone = co_await remove(sandbox); !gone)
      log("cannot clear away {}: {}", sandbox->record().name, gone.error().text());
  }
  co_return co_await rejoin("");
}

Task<Result<>> Lifecycle::rejoin(std::string host_key) {
  // Nothing may change between the host's list and what is made of it.
  std::vector<SandboxLock> held;
  for (const auto& sandbox : registry_.all()) {
    if (sandbox->record().host_key() == host_key && sandbox->record().status != Status::starting)
      held.push_back(co_await SandboxLock::acquire_eventually(sandbox));
  }
  const auto listed = co_await hosts_.at(host_key).list();
  if (!listed) co_return listed.error();
  std::map<std::string, InstanceState> instances;
  for (const auto& instance : *listed) instances[instance.instance] = instance;
  for (const auto& lock : held) {
    SandboxRecord record = lock.record();
    take_sizes(record, instances);
    registry_.update_in_memory(lock, record);
    const auto found = instances.find(record.instance);
    const auto mended = co_await reconcile(
        lock, found == instances.end() ? std::nullopt : std::optional(found->second));
    if (!mended) log("cannot recover {}: {}", record.name, mended.error().text());
  }
  held.clear();

  const auto known = co_await collector_.sweep(host_key);
  if (!known) co_return known.error();
  std::erase_if(instances, [&](const auto& entry) { return known->contains(entry.first); });
  // This means a database that was lost or is older than the disks. They may hold someone's work.
  if (!instances.empty())
    log("the machine {} has no record; leaving it, and {} more", instances.begin()->first,
        instances.size() - 1);
  co_return Result<>();
}

// The gateway may have died between the host's step and its own record of it. The host is right.
Task<Result<>> Lifecycle::reconcile(const SandboxLock& lock,
                                    std::optional<InstanceState> instance) {
  const SandboxPtr& sandbox = lock.sandbox();
  const Status status = sandbox->record().status;
  if (status == Status::failed || status == Status::deleted) co_return Result<>();

  // Its record stays as it is, in case the disk comes back.
  if (!instance) co_return Error{Code::not_found, "its disk is missing", {}};

  SandboxRecord record = sandbox->record();
  if (instance->running) {
    record.status = Status::running;
    spawn(reconnect(sandbox));
  } else if (status == Status::running && instance->has_memory) {
    record.status = Status::sleeping;
    record.memory = true;
  } else if (status == Status::running) {
    const auto statistics = co_await hosts_.of(record).statistics(record.instance);
    co_return co_await note_loss(lock, statistics.value_or(Statistics{}).ended_by);
  }
  if (record.status == status) co_return Result<>();
  co_return co_await registry_.update(lock, std::move(record));
}

Task<Result<>> Lifecycle::note_loss(const SandboxLock& lock, std::string ended_by) {
  const SandboxPtr& sandbox = lock.sandbox();
  // An engine keeps a container that is properly at rest from being cleaned away.
  if (hosts_.capabilities_of(sandbox->record()).containers)
    std::ignore = co_await hosts_.of(sandbox->record())
                      .stop({.instance = sandbox->record().instance, .memory = false});
  co_return co_await registry_.update(lock, after_loss(sandbox->record(), ended_by));
}

Task<Result<>> Lifecycle::note(const SandboxLock& lock, SandboxRecord record) {
  if (lock.record().status == Status::deleted) co_return not_ready(*lock.sandbox());
  registry_.update_in_memory(lock, record);
  co_return co_await registry_.update(lock, std::move(record));
}

void Lifecycle::adopt(const SandboxLock& lock, GuestConnection guest, std::string_view why) {
  const SandboxPtr& sandbox = lock.sandbox();
  disconnect_guest(*sandbox, why);
  sandbox->guest = guest;
  if (sandbox->record().status == Status::deleted) {
    disconnect_guest(*sandbox, "was deleted");
    return;
  }
  sandbox->seen = sandbox->announced = {};
  sandbox->idleness = {};
  follow_setup(sandbox, setup_plan(profiles_, sandbox->record()), registry_.hooks());
  spawn(watch(sandbox, std::move(guest)));
}

// A guest's end shows as the end of its stream.
Task<> Lifecycle::watch(SandboxPtr sandbox, GuestConnection guest) {
  const Error reason = co_await guest->ended();
  co_await sleep_for(sandbox->guest == guest ? 1s : 0s);  // Or a guest could keep us busy.
  if (sandbox->guest != guest) co_return;
  log("lost the stream of {}: {}", sandbox->record().name, reason.cause);
  co_await reconnect(sandbox);
}

// Without a link its jobs have no network, so this does not wait for a caller.
Task<> Lifecycle::reconnect(SandboxPtr sandbox) {
  for (auto pause = 2s;; pause = std::min(2 * pause, 300s)) {
    auto lock = co_await SandboxLock::acquire_eventually(sandbox);
    const auto is_connected = co_await check_connection(lock);
    // If its host is offline, that host's return does this.
    if (is_connected || !hosts_.online(sandbox->record().host_key())) co_return;
    lock.release();
    log("cannot reach {}: {}", sandbox->record().name, is_connected.error().cause);
    co_await sleep_for(pause);
  }
}

// Afterwards a sandbox that is running is also linked.
Task<Result<>> Lifecycle::check_connection(const SandboxLock& lock) {
  const SandboxPtr& sandbox = lock.sandbox();
  if (sandbox->record().status != Status::running || sandbox->is_connected()) co_return Result<>();
  const auto guest = co_await guests_.open(sandbox->record());
  const auto statistics =
      co_await hosts_.of(sandbox->record()).statistics(sandbox->record().instance);
  if (guest) adopt(lock, *guest);
  if (!statistics) co_return statistics.error();
  sandbox->seen = sandbox->announced = *statistics;
  if (!statistics->running) co_return co_await note_loss(lock, statistics->ended_by);
  co_return guest ? Result<>() : guest.error();
}

Task<Result<bool>> Lifecycle::start_instance(SandboxRecord record) {
  constexpr std::int64_t room_to_begin = 16 * mib;
  Host& host = hosts_.of(record);
  const auto mounts = volumes_.mounts_of(record);
  if (!mounts) co_return mounts.error();
  const InstanceSettings settings{record.limits, *mounts, runs_containers(profiles_, record),
                                  work_context_of(profiles_, record).user};
  // Another start may take what was freed for this one.
  for (int attempts_left = 3;; --attempts_left) {
    auto started = co_await host.start(record.instance, settings);
    if (started || started.error().remedy != short_of_memory_remedy || attempts_left == 0)
      co_return started;
    const auto saved = (co_await host.statistics(record.instance)).value_or(Statistics{});
    if (!co_await memory_->make_room(record.host_key(), saved.unshared_bytes() + room_to_begin))
      co_return started;
  }
}

Task<Result<GuestConnection>> Lifecycle::launch(SandboxRecord record) {
  CO_RETURN_IF_ERROR(co_await start_instance(record));
  co_return co_await guests_.open(std::move(record));
}

Task<Result<>> Lifecycle::resume_or_boot(const SandboxLock& lock) {
  const SandboxPtr& sandbox = lock.sandbox();
  SandboxRecord record = sandbox->record();
  CO_RETURN_IF_ERROR(registry_.begin_wake(*sandbox, record));
  const Undo woken([&] { sandbox->waking = false; });
  auto resumed = co_await start_instance(record);
  // A shortage may pass, and is no reason to give up the memory.
  if (!resumed && resumed.error().code == Code::conflict) {
    record.notice = hosts_.capabilities_of(record).containers
                        ? after_loss(record, resumed.error().cause).notice
                        : processes_lost(", because " + resumed.error().cause);
    record.memory = false;
    CO_RETURN_IF_ERROR(co_await registry_.update(lock, record));
    CO_RETURN_IF_ERROR(
        co_await hosts_.of(record).stop({.instance = record.instance, .memory = false}));
    resumed = co_await start_instance(record);
  }
  if (!resumed) co_return resumed.error();

  if (record.memory && !*resumed) record.notice = processes_lost(", in a crash");
  record.memory = *resumed;
  record.status = Status::running;
  const auto guest = co_await guests_.open(record);
  if (guest) adopt(lock, *guest);
  const auto saved = co_await note(lock, std::move(record));
  // Its guest may have ended as it woke.
  if (!guest) spawn(reconnect(sandbox));
  co_return guest ? saved : guest.error();
}

Task<Result<>> Lifecycle::wake(const SandboxLock& lock, IfStopped if_stopped) {
  const SandboxPtr& sandbox = lock.sandbox();
  auto done = co_await check_connection(lock);
  const Status status = sandbox->record().status;
  if (done && (status == Status::sleeping ||
               (status == Status::stopped && if_stopped == IfStopped::start))) {
    done = co_await resume_or_boot(lock);
  }
  if (!done && sandbox->record().status != Status::deleted)
    co_return done.error().during("cannot reach " + sandbox->record().name);
  co_return sandbox->record().status == Status::running ? Result<>() : not_ready(*sandbox);
}

Task<> Lifecycle::resume_guest(SandboxRecord record, GuestConnection guest) {
  const auto waiting = std::make_shared<int>();
  if (!hosts_.capabilities_of(record).containers)
    spawn(close_once_ended(hosts_.of(record), record.instance, guest, waiting));
  std::ignore = co_await guests_.resume(guest, std::move(record));
}

Task<Result<>> Lifecycle::save_memory_and_stop(const SandboxLock& lock) {
  const SandboxPtr& sandbox = lock.sandbox();
  const GuestConnection guest = sandbox->guest;
  auto stopped = co_await GuestConnections::quiesce(guest, {.saves_memory = true});
  if (stopped)
    stopped = co_await hosts_.of(sandbox->record())
                  .stop({.instance = sandbox->record().instance, .memory = true});
  if (!stopped) co_await resume_guest(sandbox->record(), guest);
  co_return sandbox->record().status == Status::deleted ? not_ready(*sandbox) : stopped;
}

Task<Result<>> Lifecycle::hibernate(const SandboxLock& lock, Status status, Keep keep) {
  const SandboxPtr& sandbox = lock.sandbox();
  CO_RETURN_IF_ERROR(expect_settled(*sandbox));
  CO_RETURN_IF_ERROR(expect_no_exposure(*sandbox));
  const HostCapabilities capabilities = hosts_.capabilities_of(sandbox->record());
  if (status == Status::sleeping && !capabilities.sleeps)
    co_return Error{Code::conflict, capabilities.sleeps.why_not, "Stop or delete it instead."};
  if (keep == Keep::memory) CO_RETURN_IF_ERROR(co_await check_connection(lock));

  SandboxRecord record = sandbox->record();
  if (keep == Keep::files) {
    if (!hosts_.online(record.host_key())) co_return hosts_.offline(record.host_key());
    disconnect_guest(*sandbox, "was stopped");
    CO_RETURN_IF_ERROR(
        co_await hosts_.of(record).stop({.instance = record.instance, .memory = false}));
    if (status == Status::sleeping) {
      record.notice = capabilities.only_workspace
                          ? "The sandbox's processes, and its files outside "
                            "/workspace, were lost when it went to sleep."
                          : processes_lost(" when it went to sleep");
    }
    record.memory = false;
  } else if (record.status == Status::running) {
    CO_RETURN_IF_ERROR(co_await save_memory_and_stop(lock));
    disconnect_guest(*sandbox, "was stopped");
    record.memory = true;
  }
  record.setup = sandbox->setup;

  record.status = status;
  if (!capabilities.containers) {
    const auto sizes =
        (co_await hosts_.of(record).statistics(record.instance)).value_or(Statistics{});
    record.disk_bytes = sizes.disk_bytes;
    record.dump_bytes = sizes.dump_bytes;
  }
  co_return co_await note(lock, std::move(record));
}

Task<Result<bool>> Lifecycle::snapshot(const SandboxLock& lock, CopySpec copy) {
  const SandboxPtr& sandbox = lock.sandbox();
  CO_RETURN_IF_ERROR(expect_settled(*sandbox));
  CO_RETURN_IF_ERROR(co_await check_connection(lock));
  CO_RETURN_IF_ERROR(expect_no_exposure(*sandbox));
  copy.from = sandbox->record().instance;
  const GuestConnection guest =
      sandbox->record().status == Status::running ? sandbox->guest : nullptr;
  Result<bool> copied = false;
  if (guest) {
    if (auto quiet = co_await GuestConnections::quiesce(guest, {.saves_memory = copy.memory});
        !quiet)
      copied = quiet.error();
  }
  if (copied) copied = co_await hosts_.of(sandbox->record()).copy(copy);
  if (guest) co_await resume_guest(sandbox->record(), guest);
  co_return sandbox->record().status == Status::deleted ? not_ready(*sandbox) : copied;
}

Task<std::string> Lifecycle::take_notice(SandboxPtr sandbox) {
  if (sandbox->record().notice.empty()) co_return "";
  const auto lock = co_await SandboxLock::acquire(sandbox);
  SandboxRecord record = sandbox->record();
  if (!lock || record.status != Status::running) co_return "";
  std::string notice = std::exchange(record.notice, {});
  std::ignore = co_await registry_.update(*lock, std::move(record));
  co_return notice;
}

Task<Result<>> Lifecycle::remove(SandboxPtr sandbox) {
  if (const auto lock = co_await SandboxLock::acquire_before(sandbox, after(1s)))
    co_return co_await destroy(*lock);

  // The holder may still be using any of them.
  InstancePins pins(collector_);
  for (const auto& needed : instances_of(sandbox->record())) pins.hold(needed.first);
  if (auto erased = co_await registry_.erase(sandbox); !erased) {
    co_await pins.release();
    co_return erased;
  }
  disconnect_guest(*sandbox, "was deleted");
  const auto done = std::make_shared<AsyncCondition>();
  spawn(cut_short_and_clear(sandbox, std::move(pins), done));
  co_await done->wait(after(10s));
  co_return Result<>();
}

Task<> Lifecycle::cut_short_and_clear(SandboxPtr sandbox, InstancePins pins,
                                      std::shared_ptr<AsyncCondition> done) {
  Host& host = hosts_.of(sandbox->record());
  if (!sandbox->next_instance.empty()) std::ignore = co_await host.destroy(sandbox->next_instance);
  std::ignore = co_await host.destroy(sandbox->record().instance);
  const auto lock = co_await SandboxLock::acquire_eventually(sandbox);
  // With those that an update brought which was on its way.
  for (const auto& needed : instances_of(sandbox->record())) pins.hold(needed.first);
  co_await pins.release();
  done->notify();
}

Task<Result<>> Lifecycle::destroy(const SandboxLock& lock) {
  const SandboxPtr& sandbox = lock.sandbox();
  if (sandbox->record().status == Status::deleted) co_return Result<>();
  const auto erased = co_await registry_.erase(sandbox);
  // One that was half made has nobody to try again but the sweeper.
  if (!erased && sandbox->record().status == Status::starting) sandbox->abandoned = true;
  if (!erased) co_return erased;
  disconnect_guest(*sandbox, "was deleted");

  Result<> outcome;
  for (const auto& needed : instances_of(sandbox->record())) {
    if (auto settled = co_await collector_.collect(needed.first); !settled) outcome = settled;
  }
  co_return outcome;
}

Result<bool> wants_memory(const HostCapabilities& capabilities, std::optional<bool> asked,
                          const Checkpoint& source) {
  const bool possible = capabilities.keeps_memory && source.memory;
  if (possible || asked != true) return possible && asked.value_or(true);
  return Error{Code::conflict,
               source.memory ? "this host cannot keep memory: " + capabilities.keeps_memory.why_not
                             : "the checkpoint " + quote(source.name) + " has only files",
               "Leave memory out, to keep only files."};
}

}  // namespace paddock
