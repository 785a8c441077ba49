#include "sandboxes/lifecycle.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "base/log.h"
#include "sandboxes/guest_link.h"

namespace paddock {
namespace {

constexpr auto processes_lost =
    "The sandbox's processes were lost, in a reboot of its machine or a crash. Its files are kept.";

void unlink_guest(Sandbox& sandbox, std::string_view why) {
  if (const auto link = std::exchange(sandbox.link, nullptr)) {
    link->close({Code::conflict, fmt::format("{} {}", sandbox.record.name, why), {}});
  }
}

Task<> note_progress(SandboxPtr sandbox, wire::Event event) {
  sandbox->progress = std::move(event.bytes.data);
  co_return sandbox->changed.notify();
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
    case Status::failed:
      return {Code::conflict, fmt::format("{} failed: {}", name, sandbox.record.notice),
              "Delete it, and create another."};
    default:
      return {Code::not_found, name + " was deleted", "Create another sandbox."};
  }
}

Task<Result<>> Lifecycle::recover() {
  if (auto loaded = co_await registry_.load(); !loaded) co_return loaded;
  const auto machines = co_await host_.list();
  if (!machines) co_return machines.error();
  std::map<std::string, bool> running;
  for (const auto& machine : *machines) running[machine.machine] = machine.running;

  for (const auto& sandbox : registry_.all()) {
    const auto turn = co_await sandbox->transition.acquire();
    const Status status = sandbox->record.status;
    const auto machine = running.extract(sandbox->record.machine);
    Result<> mended;
    if (status == Status::starting || status == Status::deleted) {
      mended = co_await destroy(sandbox);
    } else if (status == Status::running && machine && machine.mapped()) {
      spawn(relink(sandbox));
    } else if (status == Status::running) {
      mended = co_await mourn(sandbox);
    }
    if (!mended) log("cannot recover {}: {}", sandbox->record.name, mended.error().text());
  }
  // Records come first and go last, so these mean a lost database. They may hold someone's work.
  for (const auto& entry : running) log("the machine {} has no record; leaving it", entry.first);
  co_return Result<>();
}

Result<SandboxRecord> Lifecycle::plan(const Caller& caller, NewSandbox request) const {
  if (!request.name.empty()) {
    if (auto valid = check_name(request.name); !valid) return valid.error();
  }
  const auto found = profiles_.find(request.profile.empty() ? default_profile : request.profile);
  if (found == profiles_.end()) {
    return Error{Code::invalid_argument, "there is no profile " + quote(request.profile),
                 suggest(request.profile, keys_of(profiles_))};
  }
  const Profile& profile = found->second;

  SandboxRecord record{.id = new_id("sbx"),
                       .workspace = caller.workspace,
                       .owner = caller.person,
                       .name = std::move(request.name),
                       .machine = new_id("m"),
                       .host = profile.host,
                       .profile = found->first,
                       .size = profile.size,
                       .limits = profile.limits,
                       .image_name = request.image.empty() ? profile.image : request.image,
                       .labels = std::move(request.labels),
                       .created_unix_ms = unix_ms()};
  if (!request.size.empty()) {
    const auto limits = limits_of_size(request.size);
    if (!limits) return limits.error();
    record.size = lowercase(request.size);
    record.limits.cpu_millis = limits->cpu_millis;
    record.limits.memory_bytes = limits->memory_bytes;
  }
  return record;
}

Task<Result<SandboxPtr>> Lifecycle::create(Caller caller, NewSandbox request) {
  auto record = plan(caller, std::move(request));
  if (!record) co_return record.error();
  const auto found = co_await host_.find_image(record->image_name);
  if (!found) co_return found.error();
  const std::optional<Image>& image = *found;
  auto added = co_await registry_.add(std::move(*record));
  if (!added) co_return added;
  const SandboxPtr sandbox = *added;

  if (!image) {
    sandbox->progress = "beginning";
    spawn(build_then_provision(sandbox));
    co_return sandbox;
  }
  const auto turn = co_await sandbox->transition.acquire();
  const auto made = co_await provision(sandbox, *image);
  if (made) co_return sandbox;
  std::ignore = co_await destroy(sandbox);
  co_return made.error().during("cannot start the sandbox");
}

Task<> Lifecycle::build_then_provision(SandboxPtr sandbox) {
  const auto image = co_await host_.build_image(sandbox->record.image_name, false,
                                                std::bind_front(&note_progress, sandbox));
  const auto turn = co_await sandbox->transition.acquire();
  const auto made = image ? co_await provision(sandbox, *image) : Result<>(image.error());
  sandbox->progress.clear();
  if (made) co_return;

  SandboxRecord failed = sandbox->record;
  failed.status = Status::failed;
  failed.notice = made.error().text();
  std::ignore = co_await registry_.update(sandbox, std::move(failed));
}

Task<Result<>> Lifecycle::provision(SandboxPtr sandbox, Image image) {
  SandboxRecord record = sandbox->record;
  if (record.status != Status::starting) co_return not_ready(*sandbox);
  record.image = std::move(image);
  const auto made = co_await host_.create({record.machine, record.image.id, record.limits});
  if (!made) co_return made;
  co_return co_await boot(sandbox, std::move(record));
}

Task<Result<>> Lifecycle::boot(SandboxPtr sandbox, SandboxRecord record) {
  if (auto started = co_await host_.start(record.machine); !started) co_return started;
  if (auto linked = co_await link(sandbox, record); !linked) co_return linked;
  sandbox->seen = {};
  record.status = Status::running;
  co_return co_await registry_.update(sandbox, std::move(record));
}

Task<Result<>> Lifecycle::link(SandboxPtr sandbox, SandboxRecord record) {
  // Rules are read afresh, so a stricter profile reaches old sandboxes. A removed one closes the
  // door.
  const auto found = profiles_.find(record.profile);
  Profile profile =
      found != profiles_.end() ? found->second : Profile{.egress = {.public_by_default = false}};
  unlink_guest(*sandbox, "was restarted");
  auto linked = co_await link_guest(host_, dialler_, std::move(record), std::move(profile));
  if (!linked) co_return linked.error();
  sandbox->link = *linked;
  spawn(watch(sandbox, *linked));
  co_return Result<>();
}

// A guest's end shows as the end of its stream.
Task<> Lifecycle::watch(SandboxPtr sandbox, std::shared_ptr<wire::Mux> link) {
  const Error reason = co_await link->ended();
  if (sandbox->link != link) co_return;
  log("lost the stream of {}: {}", sandbox->record.name, reason.cause);
  co_await sleep_for(1s);  // A guest that breaks each new stream must not keep us busy.
  co_await relink(sandbox);
}

Task<> Lifecycle::relink(SandboxPtr sandbox) {
  const auto turn = co_await sandbox->transition.acquire();
  if (auto linked = co_await link_or_mourn(sandbox); !linked) {
    log("cannot reach {}: {}", sandbox->record.name, linked.error().cause);
  }
}

Task<Result<>> Lifecycle::link_or_mourn(SandboxPtr sandbox) {
  if (sandbox->record.status != Status::running || sandbox->linked()) co_return Result<>();
  auto linked = co_await link(sandbox, sandbox->record);
  const auto statistics = co_await host_.statistics(sandbox->record.machine);
  if (!statistics) co_return statistics.error();
  sandbox->seen = *statistics;
  co_return statistics->running ? linked : co_await mourn(sandbox);
}

// The machine has ended without being asked to. It will boot from its disk when it is next used.
Task<Result<>> Lifecycle::mourn(SandboxPtr sandbox) {
  SandboxRecord record = sandbox->record;
  record.status = Status::sleeping;
  record.notice = processes_lost;
  co_return co_await registry_.update(sandbox, std::move(record));
}

Task<Result<>> Lifecycle::make_ready(SandboxPtr sandbox) {
  const auto turn = co_await sandbox->transition.acquire();
  auto done = co_await link_or_mourn(sandbox);
  if (done && sandbox->record.status == Status::sleeping)
    done = co_await boot(sandbox, sandbox->record);
  if (!done) co_return done.error().during("cannot reach " + sandbox->record.name);
  co_return sandbox->record.status == Status::running ? Result<>() : not_ready(*sandbox);
}

Task<std::string> Lifecycle::take_notice(SandboxPtr sandbox) {
  if (sandbox->record.notice.empty()) co_return "";
  const auto turn = co_await sandbox->transition.acquire();
  SandboxRecord record = sandbox->record;
  if (record.status != Status::running) co_return "";
  std::string notice = std::exchange(record.notice, {});
  std::ignore = co_await registry_.update(sandbox, std::move(record));
  co_return notice;
}

Task<Result<>> Lifecycle::remove(SandboxPtr sandbox) {
  const auto turn = co_await sandbox->transition.acquire();
  co_return co_await destroy(sandbox);
}

Task<Result<>> Lifecycle::destroy(SandboxPtr sandbox) {
  if (sandbox->record.status != Status::deleted) {
    SandboxRecord record = sandbox->record;
    record.status = Status::deleted;
    if (auto saved = co_await registry_.update(sandbox, std::move(record)); !saved) co_return saved;
  }
  unlink_guest(*sandbox, "was deleted");
  if (auto gone = co_await host_.destroy(sandbox->record.machine); !gone) co_return gone;
  co_return co_await registry_.erase(sandbox);
}

}  // namespace paddock
