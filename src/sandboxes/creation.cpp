#include "sandboxes/creation.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "images/recipes.h"
#include "sandboxes/placement.h"

namespace paddock {
namespace {

Result<> resize(SandboxRecord& record, const std::string& size) {
  const auto limits = limits_of_size(size);
  if (!limits) return limits.error();
  record.size = lowercase(size);
  record.limits.cpu_millis = limits->cpu_millis;
  record.limits.memory_bytes = limits->memory_bytes;
  return {};
}

// A caller's choice of host must not undo what the profile has settled.
Result<> check_host(const Profile& profile, const SandboxRecord& record, const Traits& traits) {
  const bool confines = !profile.egress.public_by_default || !profile.egress.deny.empty();
  if (record.host == profile.host ||
      (profile.host == local_host && (!confines || traits.no_egress_control.empty())))
    return {};
  return Error{Code::denied,
               "the profile " + record.profile +
                   (profile.host == local_host ? " has network rules that this host may not enforce"
                                               : " runs only on " + profile.host),
               "Leave host out, or use another profile."};
}

Result<SandboxRecord> plan(const Sandboxes& sandboxes, const Caller& caller,
                           const NewSandbox& request) {
  const Profiles& profiles = sandboxes.profiles;
  auto record = new_identity(caller, request);
  if (!record) return record;
  const auto found = profiles.find(request.profile.empty() ? default_profile : request.profile);
  if (found == profiles.end()) {
    return Error{Code::invalid_argument, "there is no profile " + quote(request.profile),
                 suggest(request.profile, keys_of(profiles))};
  }
  const Profile& profile = found->second;
  record->host = request.host.empty() ? profile.host : request.host;
  record->profile = found->first;
  if (auto fits = check_host(profile, *record, sandboxes.traits_of(*record)); !fits)
    return fits.error();
  record->size = profile.size;
  record->limits = profile.limits;
  if (request.disk_gb) record->limits.disk_bytes = *request.disk_gb * gb;
  if (request.idle_timeout_seconds) record->idle_timeout_ms = 1000 * *request.idle_timeout_seconds;
  if (auto valid = check_services(request.services); !valid) return valid.error();
  if (!profile.shell && (!request.services.empty() || request.without_setup)) {
    return Error{Code::denied, "the profile " + found->first + " runs only managed commands",
                 "Leave services out, or use another profile."};
  }
  record->services = request.services;
  record->env = request.environment.env;
  record->secrets = request.environment.secrets;
  record->max_cost = request.max_cost;
  record->shared = request.shared;
  record->internal = request.internal;
  if (!request.without_setup) record->lineage = record->id;
  record->image_name = request.image.empty() ? profile.image : request.image;

  if (!request.size.empty()) {
    if (auto sized = resize(*record, request.size); !sized) return sized.error();
  }
  return record;
}

// An image's size is part of what it promises, so it wins over a profile and refuses an argument.
Result<> use_image(SandboxRecord& record, const ImageRecord& image, const std::string& asked_size) {
  record.image_name = image.name;
  if (record.host_key().empty()) record.origin = image.image.snapshot;
  if (image.size.empty()) return {};
  if (!asked_size.empty() && limits_of_size(asked_size).value_or(Limits{}) !=
                                 limits_of_size(image.size).value_or(Limits{})) {
    return Error{Code::invalid_argument,
                 fmt::format("the image {} fixes the size {}", image.name, image.size),
                 "Leave size out."};
  }
  return resize(record, image.size);
}

// A built-in image gives way to the one that adds what is wanted. A default never overrides a
// choice.
Result<> add_features(const Sandboxes& sandboxes, const Caller& caller, const NewSandbox& request,
                      SandboxRecord& record) {
  const auto found = sandboxes.workspace_defaults.find(caller.workspace);
  const bool is_built_in = !built_in_environment(record.image_name).empty();
  const bool by_default =
      found != sandboxes.workspace_defaults.end() && is_built_in && request.image.empty();
  for (const auto& [image, variable, wanted] :
       {std::tuple("desktop", desktop_variable,
                   request.desktop.value_or(by_default && found->second.desktop)),
        std::tuple("browser", browser_variable,
                   request.browser.value_or(by_default && found->second.browser))}) {
    if (!wanted || image_variables(sandboxes, caller, record.image_name).contains(variable))
      continue;
    if (!is_built_in) {
      return Error{Code::invalid_argument,
                   fmt::format("the image {} has no {}", quote(record.image_name), image),
                   fmt::format("Build yours on the image {}.", image)};
    }
    record.image_name = image;
  }
  return {};
}

Task<Result<Link>> first_link(Sandboxes& sandboxes, SandboxRecord record, bool warm) {
  if (warm) {
    // If its guest has died meanwhile, it is simply booted again.
    if (auto link = co_await sandboxes.links.open(record)) co_return link;
  } else if (auto made = co_await sandboxes.hosts.of(record).create(
                 MachineSpec::of(record.machine, record.image, record.limits));
             !made) {
    co_return made.error();
  }
  co_return co_await sandboxes.lifecycle.launch(std::move(record));
}

// The caller holds the sandbox's transition.
Task<Result<>> provision(Sandboxes& sandboxes, SandboxPtr sandbox, Image image, bool warm) {
  SandboxRecord record = sandbox->record;
  if (record.status != Status::starting) co_return not_ready(*sandbox);
  record.image = std::move(image);
  if (auto clean = sandboxes.links.check_launch(record); !clean) co_return clean;
  record.status = Status::running;
  const auto link = co_await first_link(sandboxes, record, warm);
  if (!link) co_return link.error();
  sandboxes.lifecycle.adopt(sandbox, *link);
  co_return co_await sandboxes.registry.update(std::move(record));
}

Task<> note_progress(SandboxPtr sandbox, wire::Event event) {
  sandbox->progress = std::move(event.bytes.data);
  if (sandbox->build_log.size() < chunk_bytes)
    sandbox->build_log += "==> building the image: " + sandbox->progress + "\n";
  co_return sandbox->changed.notify();
}

Task<> build_then_provision(Sandboxes& sandboxes, SandboxPtr sandbox) {
  const auto image =
      co_await prepare_image(sandboxes, sandbox->record, std::bind_front(&note_progress, sandbox));
  const auto turn = co_await sandbox->transition.acquire();
  const auto made =
      image ? co_await provision(sandboxes, sandbox, *image, false) : Result<>(image.error());
  sandbox->progress.clear();
  if (made || sandbox->record.status == Status::deleted) co_return;

  std::ignore = co_await sandboxes.hosts.of(sandbox->record).stop({sandbox->record.machine, false});
  SandboxRecord failed = sandbox->record;
  failed.status = Status::failed;
  failed.notice = made.error().text();
  std::ignore = co_await sandboxes.registry.update(std::move(failed));
}

}  // namespace

Result<SandboxRecord> new_identity(const Caller& caller, Naming naming) {
  if (!naming.name.empty()) {
    if (auto valid = check_name(naming.name); !valid) return valid.error();
  }
  SandboxRecord record{.id = new_id("sbx"),
                       .workspace = caller.workspace,
                       .owner = caller.person,
                       .name = std::move(naming.name),
                       .machine = new_id("m"),
                       .labels = std::move(naming.labels),
                       .created_unix_ms = unix_ms(),
                       .receipt = std::move(naming.receipt)};
  if (const auto seconds = naming.ttl_seconds.value_or(0); seconds > 0)
    record.expires_unix_ms = record.created_unix_ms + (1000 * seconds);
  return record;
}

StringMap image_variables(const Sandboxes& sandboxes, const Caller& caller,
                          const std::string& image) {
  const ImageRecord* own = sandboxes.images.find(caller, image);
  return own != nullptr ? own->image.environment : built_in_environment(image);
}

Task<Result<SandboxPtr>> create_sandbox(Sandboxes& sandboxes, Caller caller, NewSandbox request) {
  auto record = plan(sandboxes, caller, request);
  if (!record) co_return record.error();
  if (auto added = add_features(sandboxes, caller, request, *record); !added)
    co_return added.error();
  if (auto open = sandboxes.hosts.expect_open(*record); !open) co_return open.error();
  if (const ImageRecord* own = sandboxes.images.find(caller, record->image_name)) {
    if (auto used = use_image(*record, *own, request.size); !used) co_return used.error();
  }
  const auto found = co_await find_image(sandboxes, *record);
  if (!found) co_return found.error();
  const std::optional<Image>& image = *found;

  std::optional<std::string> warm;
  if (image) {
    record->image = *image;
  }
  if (auto clean = sandboxes.links.check_launch(*record); !clean) co_return clean.error();
  // Before a warm machine is spent on it. The registry asks again.
  if (auto admitted = sandboxes.registry.oversight.admit({&*record, 1}, true); !admitted)
    co_return admitted.error();
  // A warm machine would get past the host's refusal.
  const Capacity& room = sandboxes.memory.local_capacity();
  if (image && record->host_key().empty() && room.memory_bytes > 0 && room.disk_bytes >= 0)
    warm = sandboxes.warm_pool.take(*record);
  record->machine = warm.value_or(record->machine);
  const auto added = co_await sandboxes.registry.add({std::move(*record)});
  if (warm) co_await sandboxes.inventory.unpin(*warm);
  if (!added) co_return added.error();
  const SandboxPtr sandbox = added->front().sandbox;

  if (!image) {
    sandbox->progress = "beginning";
    spawn(build_then_provision(sandboxes, sandbox));
    co_return sandbox;
  }
  const auto made = co_await provision(sandboxes, sandbox, *image, warm.has_value());
  if (made) co_return sandbox;
  std::ignore = co_await sandboxes.lifecycle.destroy(sandbox);
  co_return made.error().during("cannot start the sandbox");
}

}  // namespace paddock
