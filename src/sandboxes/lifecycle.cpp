#include "sandboxes/lifecycle.h"

#include <fmt/core.h>

#include "base/log.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

std::string processes_lost(std::string_view how) {
  return fmt::format("The sandbox's processes were lost{}. Its files are kept.", how);
}

// For a machine that has ended without being asked to. It boots from its disk at its next use.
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

void unlink_guest(Sandbox& sandbox, std::string_view why) {
  if (const auto link = std::exchange(sandbox.link, nullptr)) {
    link->close({Code::conflict, fmt::format("{} {}", sandbox.record.name, why), {}});
  }
}

// A guest that is killed during a dump ends without closing its stream.
Task<> close_once_ended(Host& host, std::string machine, Link link, std::weak_ptr<int> wanted) {
  for (co_await sleep_for(250ms); !wanted.expired(); co_await sleep_for(250ms)) {
    if (const auto now = co_await host.statistics(machine);
        now && !now->running && !wanted.expired())
      link->close({Code::unavailable, "the guest ended while it was being saved", "Try again."});
  }
}

// Records of earlier releases have no sizes.
void take_sizes(SandboxRecord& record, const std::map<std::string, MachineState>& machines) {
  if (const auto own = machines.find(record.machine); own != machines.end()) {
    record.disk_bytes = own->second.disk_bytes;
    record.dump_bytes = own->second.dump_bytes;
  }
  for (Checkpoint& checkpoint : record.checkpoints) {
    if (const auto saved = machines.find(checkpoint.snapshot); saved != machines.end())
      checkpoint.dump_bytes = saved->second.dump_bytes;
  }
}

}  // namespace

Error not_ready(const Sandbox& sandbox) {
  const std::string& name = sandbox.record.name;
  switch (sandbox.record.status) {
    case Status::starting:
      return {Code::unavailable,
              fmt::format("{} is still starting: its image is being built ({})", name,
                          sandbox.progress),
              "This happens once and takes a few minutes. Try again."};
    case Status::stopped:
      return {Code::conflict, name + " is stopped; start it first", {}};
    case Status::failed:
      return {Code::conflict, fmt::format("{} failed: {}", name, sandbox.record.notice),
              "Delete it, and create another."};
    default:
      return {Code::not_found, name + " was deleted", "Create another sandbox."};
  }
}

Result<> expect_settled(const Sandbox& sandbox) {
  const Status status = sandbox.record.status;
  if (status == Status::running || status == Status::sleeping || status == Status::stopped)
    return {};
  return not_ready(sandbox);
}

Task<Result<>> Lifecycle::recover() {
  if (auto loaded = co_await registry_.load(); !loaded) co_return loaded;
  for (const auto& sandbox : registry_.all()) {
    if (sandbox->record.status != Status::starting && !sandbox->record.internal) continue;
    if (auto gone = co_await remove(sandbox); !gone)
      log("cannot clear away {}: {}", sandbox->record.name, gone.error().text());
  }
  co_return co_await rejoin("");
}

Task<Result<>> Lifecycle::rejoin(std::string host_key) {
  // Nothing may change between the host's list and what is made of it.
  std::vector<Registry::Added> held;
  for (const auto& sandbox : registry_.all()) {
    if (sandbox->record.host_key() == host_key && sandbox->record.status != Status::starting)
      held.push_back({sandbox, co_await sandbox->transition.acquire()});
  }
  const auto listed = co_await hosts_.at(host_key).list();
  if (!listed) co_return listed.error();
  std::map<std::string, MachineState> machines;
  for (const auto& machine : *listed) machines[machine.machine] = machine;
  for (const auto& entry : held) {
    SandboxRecord& record = entry.sandbox->record;
    take_sizes(record, machines);
    const auto found = machines.find(record.machine);
    const auto mended = co_await reconcile(
        entry.sandbox, found == machines.end() ? std::nullopt : std::optional(found->second));
    if (!mended) log("cannot recover {}: {}", record.name, mended.error().text());
  }
  held.clear();

  const auto known = co_await inventory_.sweep(host_key);
  if (!known) co_return known.error();
  std::erase_if(machines, [&](const auto& entry) { return known->contains(entry.first); });
  // This means a database that was lost or is older than the disks. They may hold someone's work.
  if (!machines.empty())
    log("the machine {} has no record; leaving it, and {} more", machines.begin()->first,
        machines.size() - 1);
  co_return Result<>();
}

// The gateway may have died between the host's step and its own record of it. The host is right.
Task<Result<>> Lifecycle::reconcile(SandboxPtr sandbox, std::optional<MachineState> machine) {
  const Status status = sandbox->record.status;
  if (status == Status::failed || status == Status::deleted) co_return Result<>();

  // Its record stays as it is, in case the disk comes back.
  if (!machine) co_return Error{Code::not_found, "its disk is missing", {}};

  SandboxRecord record = sandbox->record;
  if (machine->running) {
    record.status = Status::running;
    spawn(relink(sandbox));
  } else if (status == Status::running && machine->has_memory) {
    record.status = Status::sleeping;
    record.memory = true;
  } else if (status == Status::running) {
    const auto statistics = co_await hosts_.of(record).statistics(record.machine);
    co_return co_await note_loss(sandbox, statistics.value_or(Statistics{}).ended_by);
  }
  co_return record.status == status ? Result<>() : co_await registry_.update(std::move(record));
}

Task<Result<>> Lifecycle::note_loss(SandboxPtr sandbox, std::string ended_by) {
  // An engine keeps a container that is properly at rest from being cleaned away.
  if (hosts_.traits_of(sandbox->record).containers)
    std::ignore = co_await hosts_.of(sandbox->record).stop({sandbox->record.machine, false});
  co_return co_await registry_.update(after_loss(sandbox->record, ended_by));
}

Task<Result<>> Lifecycle::note(SandboxPtr sandbox, SandboxRecord record) {
  if (sandbox->record.status == Status::deleted) co_return not_ready(*sandbox);
  sandbox->record = record;
  co_return co_await registry_.update(std::move(record));
}

void Lifecycle::adopt(const SandboxPtr& sandbox, Link link, std::string_view why) {
  unlink_guest(*sandbox, why);
  sandbox->link = link;
  if (sandbox->record.status == Status::deleted) {
    unlink_guest(*sandbox, "was deleted");
    return;
  }
  sandbox->seen = {};
  sandbox->idleness = {};
  follow_setup(sandbox, setup_plan(profiles_, sandbox->record), links_.amenities.on_setup);
  spawn(watch(sandbox, std::move(link)));
}

// A guest's end shows as the end of its stream.
Task<> Lifecycle::watch(SandboxPtr sandbox, Link link) {
  const Error reason = co_await link->ended();
  co_await sleep_for(sandbox->link == link ? 1s : 0s);  // Or a guest could keep us busy.
  if (sandbox->link != link) co_return;
  log("lost the stream of {}: {}", sandbox->record.name, reason.cause);
  co_await relink(sandbox);
}

// Without a link its jobs have no network, so this does not wait for a caller.
Task<> Lifecycle::relink(SandboxPtr sandbox) {
  for (auto pause = 2s;; pause = std::min(2 * pause, 300s)) {
    auto turn = co_await sandbox->transition.acquire();
    const auto linked = co_await check_link(sandbox);
    // If its host is offline, that host's return does this.
    if (linked || !hosts_.online(sandbox->record.host_key())) co_return;
    turn.reset();
    log("cannot reach {}: {}", sandbox->record.name, linked.error().cause);
    co_await sleep_for(pause);
  }
}

// Afterwards a sandbox that is running is also linked.
Task<Result<>> Lifecycle::check_link(SandboxPtr sandbox) {
  if (sandbox->record.status != Status::running || sandbox->linked()) co_return Result<>();
  const auto link = co_await links_.open(sandbox->record);
  const auto statistics = co_await hosts_.of(sandbox->record).statistics(sandbox->record.machine);
  if (link) adopt(sandbox, *link);
  if (!statistics) co_return statistics.error();
  sandbox->seen = *statistics;
  if (!statistics->running) co_return co_await note_loss(sandbox, statistics->ended_by);
  co_return link ? Result<>() : link.error();
}

Task<Result<bool>> Lifecycle::start_machine(SandboxRecord record) {
  constexpr std::int64_t room_to_begin = 16 * mib;
  Host& host = hosts_.of(record);
  // Another start may take what was freed for this one.
  for (int attempts_left = 3;; --attempts_left) {
    auto started = co_await host.start(record.machine);
    if (started || started.error().remedy != short_of_memory_remedy || attempts_left == 0)
      co_return started;
    const auto saved = (co_await host.statistics(record.machine)).value_or(Statistics{});
    if (!co_await free_memory(record.host_key(), saved.dump_bytes + room_to_begin))
      co_return started;
  }
}

Task<Result<Link>> Lifecycle::launch(SandboxRecord record) {
  if (auto started = co_await start_machine(record); !started) co_return started.error();
  co_return co_await links_.open(std::move(record));
}

Task<Result<>> Lifecycle::resume_or_boot(SandboxPtr sandbox) {
  SandboxRecord record = sandbox->record;
  if (auto admitted = registry_.begin_wake(*sandbox, record); !admitted) co_return admitted;
  const Undo woken([&] { sandbox->waking = false; });
  auto resumed = co_await start_machine(record);
  // A shortage may pass, and is no reason to give up the memory.
  if (!resumed && resumed.error().code == Code::conflict) {
    record.notice = hosts_.traits_of(record).containers
                        ? after_loss(record, resumed.error().cause).notice
                        : processes_lost(", because " + resumed.error().cause);
    record.memory = false;
    if (auto told = co_await registry_.update(record); !told) co_return told;
    if (auto dropped = co_await hosts_.of(record).stop({record.machine, false}); !dropped)
      co_return dropped;
    resumed = co_await start_machine(record);
  }
  if (!resumed) co_return resumed.error();

  if (record.memory && !*resumed) record.notice = processes_lost(", in a crash");
  record.memory = *resumed;
  record.status = Status::running;
  const auto link = co_await links_.open(record);
  if (link) adopt(sandbox, *link);
  const auto saved = co_await note(sandbox, std::move(record));
  // Its guest may have ended as it woke.
  if (!link) spawn(relink(sandbox));
  co_return link ? saved : link.error();
}

Task<Result<>> Lifecycle::wake(SandboxPtr sandbox, bool even_if_stopped) {
  auto done = co_await check_link(sandbox);
  const Status status = sandbox->record.status;
  if (done && (status == Status::sleeping || (status == Status::stopped && even_if_stopped))) {
    done = co_await resume_or_boot(sandbox);
  }
  if (!done && sandbox->record.status != Status::deleted)
    co_return done.error().during("cannot reach " + sandbox->record.name);
  co_return sandbox->record.status == Status::running ? Result<>() : not_ready(*sandbox);
}

Task<> Lifecycle::resume_guest(SandboxRecord record, Link link) {
  const auto waiting = std::make_shared<int>();
  if (!hosts_.traits_of(record).containers)
    spawn(close_once_ended(hosts_.of(record), record.machine, link, waiting));
  std::ignore = co_await links_.resume(link, std::move(record));
}

Task<Result<>> Lifecycle::save_memory_and_stop(SandboxPtr sandbox) {
  const Link link = sandbox->link;
  auto stopped = co_await GuestLinks::quiesce(link);
  if (stopped) stopped = co_await hosts_.of(sandbox->record).stop({sandbox->record.machine, true});
  if (!stopped) co_await resume_guest(sandbox->record, link);
  co_return sandbox->record.status == Status::deleted ? not_ready(*sandbox) : stopped;
}

Task<Result<>> Lifecycle::hibernate(SandboxPtr sandbox, Status status, bool memory) {
  if (auto settled = expect_settled(*sandbox); !settled) co_return settled;
  if (auto clear = expect_no_exposure(*sandbox); !clear) co_return clear;
  const Traits traits = hosts_.traits_of(sandbox->record);
  if (status == Status::sleeping && !traits.no_sleep.empty())
    co_return Error{Code::conflict, traits.no_sleep, "Stop or delete it instead."};
  if (auto linked = memory ? co_await check_link(sandbox) : Result<>(); !linked) co_return linked;

  SandboxRecord record = sandbox->record;
  if (!memory) {
    if (!hosts_.online(record.host_key())) co_return hosts_.offline(record.host_key());
    unlink_guest(*sandbox, "was stopped");
    if (auto stopped = co_await hosts_.of(record).stop({record.machine, false}); !stopped)
      co_return stopped;
    if (status == Status::sleeping) {
      record.notice = traits.only_workspace ? "The sandbox's processes, and its files outside "
                                              "/workspace, were lost when it went to sleep."
                                            : processes_lost(" when it went to sleep");
    }
    record.memory = false;
  } else if (record.status == Status::running) {
    if (auto stopped = co_await save_memory_and_stop(sandbox); !stopped) co_return stopped;
    unlink_guest(*sandbox, "was stopped");
    record.memory = true;
  }
  record.setup = sandbox->setup;

  record.status = status;
  if (!traits.containers) {
    const auto sizes =
        (co_await hosts_.of(record).statistics(record.machine)).value_or(Statistics{});
    record.disk_bytes = sizes.disk_bytes;
    record.dump_bytes = sizes.dump_bytes;
  }
  co_return co_await note(sandbox, std::move(record));
}

Task<Result<bool>> Lifecycle::snapshot(SandboxPtr sandbox, CopySpec copy) {
  if (auto settled = expect_settled(*sandbox); !settled) co_return settled.error();
  if (auto linked = co_await check_link(sandbox); !linked) co_return linked.error();
  if (auto clear = expect_no_exposure(*sandbox); !clear) co_return clear.error();
  copy.from = sandbox->record.machine;
  const Link link = sandbox->record.status == Status::running ? sandbox->link : nullptr;
  const auto quiet = link ? co_await GuestLinks::quiesce(link) : Result<>();
  auto copied =
      quiet ? co_await hosts_.of(sandbox->record).copy(copy) : Result<bool>(quiet.error());
  if (link) co_await resume_guest(sandbox->record, link);
  co_return sandbox->record.status == Status::deleted ? not_ready(*sandbox) : copied;
}

Task<std::string> Lifecycle::take_notice(SandboxPtr sandbox) {
  if (sandbox->record.notice.empty()) co_return "";
  const auto turn = co_await take_turn(sandbox, {});
  SandboxRecord record = sandbox->record;
  if (!turn || record.status != Status::running) co_return "";
  std::string notice = std::exchange(record.notice, {});
  std::ignore = co_await registry_.update(std::move(record));
  co_return notice;
}

Task<Result<>> Lifecycle::remove(SandboxPtr sandbox) {
  if (const auto turn = co_await sandbox->transition.acquire(after(1s), {}))
    co_return co_await destroy(sandbox);

  // The holder may still be using any of them.
  Pins pins(inventory_);
  for (const auto& needed : machines_of(sandbox->record)) pins.hold(needed.first);
  if (auto erased = co_await registry_.erase(sandbox); !erased) {
    co_await pins.release();
    co_return erased;
  }
  unlink_guest(*sandbox, "was deleted");
  const auto done = std::make_shared<Signal>();
  spawn(cut_short_and_clear(sandbox, std::move(pins), done));
  co_await done->wait(after(10s));
  co_return Result<>();
}

Task<> Lifecycle::cut_short_and_clear(SandboxPtr sandbox, Pins pins, std::shared_ptr<Signal> done) {
  Host& host = hosts_.of(sandbox->record);
  if (!sandbox->next_machine.empty()) std::ignore = co_await host.destroy(sandbox->next_machine);
  std::ignore = co_await host.destroy(sandbox->record.machine);
  const auto turn = co_await sandbox->transition.acquire();
  // With those that an update brought which was on its way.
  for (const auto& needed : machines_of(sandbox->record)) pins.hold(needed.first);
  co_await pins.release();
  done->notify();
}

Task<Result<>> Lifecycle::destroy(SandboxPtr sandbox) {
  if (sandbox->record.status == Status::deleted) co_return Result<>();
  const auto erased = co_await registry_.erase(sandbox);
  // One that was half made has nobody to try again but the sweeper.
  if (!erased && sandbox->record.status == Status::starting) sandbox->record.expires_unix_ms = 0;
  if (!erased) co_return erased;
  unlink_guest(*sandbox, "was deleted");

  Result<> outcome;
  for (const auto& needed : machines_of(sandbox->record)) {
    if (auto settled = co_await inventory_.settle(needed.first); !settled) outcome = settled;
  }
  co_return outcome;
}

}  // namespace paddock
