#include "sandboxes/creation.h"

#include <fmt/core.h>

#include "api/arguments.h"
#include "api/volumes.h"
#include "base/ids.h"
#include "builtin_images/recipes.h"
#include "sandboxes/placement.h"
#include "sandboxes/setup.h"
#include "sandboxes/starting_memory.h"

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
Result<> check_host(const Profile& profile, const SandboxRecord& record,
                    const HostCapabilities& capabilities) {
  const bool confines = !profile.egress.public_by_default || !profile.egress.deny.empty();
  if (record.host == profile.host ||
      (profile.host == local_host && (!confines || capabilities.enforces_egress)))
    return {};
  return Error{Code::denied,
               "the profile " + record.profile +
                   (profile.host == local_host ? " has network rules that this host may not enforce"
                                               : " runs only on " + profile.host),
               "Leave host out, or use another profile."};
}

// The caller's take the place of the profile's at the same path. Outer ones come first.
Result<std::vector<Mount>> plan_mounts(const Profile& profile, const NewSandbox& request,
                                       const SandboxRecord& record) {
  constexpr std::size_t max_mounts = 32;
  std::map<std::string, Mount> by_target;
  for (const Strings* texts : {&request.volumes, &request.folders}) {
    for (const auto& text : *texts) {
      const auto mount = Mount::parse(text);
      if (!mount) return mount.error();
      if (mount->is_folder() != (texts == &request.folders) ||
          (mount->is_folder() && !record.host_key().empty())) {
        return Error{Code::invalid_argument,
                     "a folder can be mounted only with `paddock new --mount`, on the local host",
                     "Use a volume, or upload the folder."};
      }
      if (!mount->is_folder() && !check_volume_name(mount->source))
        return Error{Code::invalid_argument, quote(mount->source) + " is not the name of a volume",
                     "Only `paddock new --mount` takes a folder."};
      if (!by_target.emplace(mount->target, *mount).second)
        return Error{Code::invalid_argument, "there are two mounts at " + mount->target,
                     "Leave one out."};
    }
  }
  // What is in a volume must not reach the gateway's own sandboxes.
  if (!request.without_setup && !request.internal) {
    for (const Mount& mount : profile.volumes) by_target.emplace(mount.target, mount);
  }
  if (by_target.size() > max_mounts)
    return Error{Code::invalid_argument, "a sandbox has at most 32 mounts", "Join some."};
  std::vector<Mount> mounts;
  mounts.reserve(by_target.size());
  for (auto& entry : by_target) mounts.push_back(std::move(entry.second));
  return mounts;
}

// A profile serves every workspace, so its volumes are made as each first needs them.
Task<Result<>> make_profile_volumes(Sandboxes& sandboxes, Caller caller, SandboxRecord record) {
  const std::vector<Mount> listed = profile_of(sandboxes.profiles, record.profile).volumes;
  for (const Mount& mount : record.mounts) {
    if (std::ranges::count(listed, mount.source, &Mount::source) == 0) continue;
    const auto made = co_await sandboxes.volumes.create(
        caller, {.name = mount.source, .host = record.host, .bytes = default_volume_bytes});
    if (!made && made.error().code != Code::conflict) co_return made.error();
  }
  co_return Result<>();
}

Result<SandboxRecord> plan(const Sandboxes& sandboxes, const Caller& caller,
                           const NewSandbox& request) {
  const Profiles& profiles = sandboxes.profiles;
  auto record = new_identity(caller, request, request.idempotency_key);
  if (!record) return record;
  const auto found = profiles.find(request.profile.empty() ? default_profile : request.profile);
  if (found == profiles.end()) {
    return Error{Code::invalid_argument, "there is no profile " + quote(request.profile),
                 suggest(request.profile, keys_of(profiles))};
  }
  const Profile& profile = found->second;
  record->host = request.host.empty() ? profile.host : request.host;
  record->profile = found->first;
  RETURN_IF_ERROR(check_host(profile, *record, sandboxes.capabilities_of(*record)));
  record->size = profile.size;
  record->limits = profile.limits;
  if (request.disk_gb) record->limits.disk_bytes = *request.disk_gb * gb;
  if (request.idle_timeout_seconds) record->idle_timeout_ms = 1000 * *request.idle_timeout_seconds;
  RETURN_IF_ERROR(check_services(request.services));
  // A variable such as BASH_ENV runs code.
  if (!profile.shell &&
      (!request.services.empty() || !request.env.empty() || request.without_setup)) {
    return Error{Code::denied, "the profile " + found->first + " runs only managed commands",
                 "Leave services and env out, or use another profile."};
  }
  record->services = request.services;
  RETURN_IF_ERROR(check_environment(request.env));
  record->own = request;
  record->env = request.environment.env;
  record->secrets = request.environment.secrets;
  record->max_cost = request.max_cost;
  record->shared = request.shared;
  record->internal = request.internal;
  record->builds_images = request.builds_images;
  if (runs_containers(profiles, *record) && !sandboxes.capabilities_of(*record).nests_containers &&
      sandboxes.hosts.online(record->host_key())) {
    return Error{Code::conflict,
                 fmt::format("the profile {} allows containers, and the host {} cannot run them",
                             record->profile, record->host),
                 "Use the local host or a machine."};
  }
  auto mounts = plan_mounts(profile, request, *record);
  if (!mounts) return mounts.error();
  record->mounts = std::move(*mounts);
  if (!request.without_setup) record->lineage = record->id;
  record->image_name = request.image.empty() ? profile.image : request.image;

  if (!request.size.empty()) {
    RETURN_IF_ERROR(resize(*record, request.size));
  }
  if (request.cpus || request.memory_bytes) record->size = "custom";
  if (request.cpus) record->limits.cpu_millis = 1000 * *request.cpus;
  record->limits.memory_bytes = request.memory_bytes.value_or(record->limits.memory_bytes);
  return record;
}

// An image's size is part of what it promises, so it wins over a profile and refuses an argument.
Result<> use_image(SandboxRecord& record, const ImageRecord& image, const NewSandbox& request) {
  record.image_name = image.name;
  if (image.size.empty()) return {};
  const Limits fixed = limits_of_size(image.size).value_or(Limits{});
  if ((!request.size.empty() || request.cpus || request.memory_bytes) &&
      (record.limits.cpu_millis != fixed.cpu_millis ||
       record.limits.memory_bytes != fixed.memory_bytes)) {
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
  // The others are not among the layers of the images that have a browser.
  const Recipe* recipe = find_recipe(record.image_name);
  const bool is_built_in = recipe != nullptr && !recipe->is_public_name;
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

enum class InstanceOrigin : std::uint8_t { made_now, warm_pool };

Task<> make_template(Sandboxes& sandboxes, SandboxRecord like) {
  for (LifecycleHooks* hooks : sandboxes.registry.hooks()) co_await hooks->make_template(like);
}

// Gives the template that the record should begin as, if that has yet to be made.
std::optional<WantedTemplate> begin_as_template(const Sandboxes& sandboxes, SandboxRecord& record) {
  auto wanted = template_for(sandboxes, record);
  if (!wanted) return wanted;
  const auto templates = sandboxes.images.templates_in(record.workspace);
  const auto found = std::ranges::find(templates, wanted->name, &ImageRecord::name);
  if (found == templates.end()) return wanted;
  begin_as(sandboxes, *found, record);
  return std::nullopt;
}

Task<Result<GuestConnection>> first_connection(Sandboxes& sandboxes, SandboxRecord& record,
                                               InstanceOrigin origin) {
  if (record.memory) co_return co_await launch_with_memory(sandboxes, record);
  if (origin == InstanceOrigin::warm_pool) {
    // If its guest has died meanwhile, it is simply booted again.
    if (auto guest = co_await sandboxes.guests.open(record)) co_return guest;
  } else {
    const auto mounts = sandboxes.volumes.mounts_of(record);
    if (!mounts) co_return mounts.error();
    auto spec = InstanceSpec::of(record.instance, record.image, record.limits);
    spec.mounts = *mounts;
    if (!record.origin.empty()) spec.snapshot = record.origin;
    CO_RETURN_IF_ERROR(co_await sandboxes.hosts.of(record).create(spec));
  }
  co_return co_await sandboxes.lifecycle.launch(record);
}

Task<Result<>> provision(Sandboxes& sandboxes, const SandboxLock& lock, InstanceOrigin origin) {
  SandboxRecord record = lock.record();
  if (record.status != Status::starting) co_return not_ready(*lock.sandbox());
  CO_RETURN_IF_ERROR(sandboxes.guests.check_launch(record));
  record.status = Status::running;
  const auto guest = co_await first_connection(sandboxes, record, origin);
  if (!guest) co_return guest.error();
  sandboxes.lifecycle.adopt(lock, *guest);
  co_return co_await sandboxes.registry.update(lock, std::move(record));
}

Task<> note_progress(SandboxPtr sandbox, wire::Event event) {
  sandbox->progress = std::move(event.bytes.data);
  if (sandbox->build_log.size() < chunk_bytes)
    sandbox->build_log += "==> building the image: " + sandbox->progress + "\n";
  co_return sandbox->changed.notify();
}

Task<Result<>> provision_from(Sandboxes& sandboxes, const SandboxLock& lock, Image image) {
  SandboxRecord record = lock.record();
  if (record.status != Status::starting) co_return not_ready(*lock.sandbox());
  // The wait for its image does not count toward its time.
  if (record.expires_unix_ms) *record.expires_unix_ms += unix_ms() - record.created_unix_ms;
  record.image = std::move(image);
  begin_as_template(sandboxes, record);
  // At once, since the record is what keeps a template that is removed meanwhile.
  sandboxes.registry.update_in_memory(lock, std::move(record));
  co_return co_await provision(sandboxes, lock, InstanceOrigin::made_now);
}

// For a sandbox that has to wait for its image, or for the template in which its hooks run.
Task<> build_then_provision(Sandboxes& sandboxes, SandboxPtr sandbox) {
  Result<Image> image = sandbox->record().image;
  if (image->id.empty()) {
    image = co_await prepare_image(sandboxes, sandbox->record(),
                                   std::bind_front(&note_progress, sandbox));
  }
  SandboxRecord like = sandbox->record();
  like.image = image.value_or(Image{});
  if (const auto missing = image ? begin_as_template(sandboxes, like) : std::nullopt) {
    if (missing->runs_hooks) {
      co_await note_progress(sandbox, {"progress", {"running the profile's hooks and services"}});
      co_await make_template(sandboxes, like);
    } else {
      spawn(make_template(sandboxes, like));
    }
  }
  const auto lock = co_await SandboxLock::acquire_eventually(sandbox);
  Result<> made = image ? Result<>() : image.error();
  if (made) made = co_await provision_from(sandboxes, lock, *image);
  sandbox->progress.clear();
  if (made || sandbox->record().status == Status::deleted) co_return;

  std::ignore = co_await sandboxes.hosts.of(sandbox->record())
                    .stop({.instance = sandbox->record().instance, .memory = false});
  SandboxRecord failed = sandbox->record();
  failed.status = Status::failed;
  failed.notice = made.error().text();
  std::ignore = co_await sandboxes.registry.update(lock, std::move(failed));
}

Task<Result<SandboxPtr>> provision_or_destroy(Sandboxes& sandboxes, const SandboxLock& lock,
                                              InstanceOrigin origin) {
  const auto made = co_await provision(sandboxes, lock, origin);
  if (made) co_return lock.sandbox();
  std::ignore = co_await sandboxes.lifecycle.destroy(lock);
  co_return made.error().during("cannot start the sandbox");
}

}  // namespace

Task<Result<SandboxPtr>> add_and_boot(Sandboxes& sandboxes, SandboxRecord record) {
  const auto added = co_await sandboxes.registry.add({std::move(record)});
  if (!added) co_return added.error();
  co_return co_await provision_or_destroy(sandboxes, added->front(), InstanceOrigin::made_now);
}

Result<SandboxRecord> new_identity(const Caller& caller, Naming naming,
                                   std::optional<IdempotencyKey> idempotency_key) {
  if (!naming.name.empty()) {
    RETURN_IF_ERROR(check_name(naming.name));
  }
  SandboxRecord record{.id = new_id("sbx"),
                       .workspace = caller.workspace,
                       .owner = caller.person,
                       .name = std::move(naming.name),
                       .instance = new_id("m"),
                       .labels = std::move(naming.labels),
                       .created_unix_ms = unix_ms(),
                       .idempotency_key = std::move(idempotency_key)};
  record.creator_key = caller.key;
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
  CO_RETURN_IF_ERROR(add_features(sandboxes, caller, request, *record));
  CO_RETURN_IF_ERROR(sandboxes.hosts.expect_open(*record));
  // No image of the workspace's may stand in for the builder's, which is trusted with containers.
  const ImageRecord* own =
      record->builds_images ? nullptr : sandboxes.images.find(caller, record->image_name);
  if (own != nullptr) {
    if (auto used = use_image(*record, *own, request); !used) co_return used.error();
  }
  const Profile& profile = profile_of(sandboxes.profiles, record->profile);
  CO_RETURN_IF_ERROR(check_limits(profile, profile.limits, record->limits));
  CO_RETURN_IF_ERROR(co_await make_profile_volumes(sandboxes, caller, *record));
  CO_RETURN_IF_ERROR(sandboxes.volumes.mounts_of(*record));
  const auto found = co_await find_image(sandboxes, *record);
  if (!found) co_return found.error();
  const std::optional<Image>& image = *found;

  std::optional<std::string> warm;
  std::optional<WantedTemplate> missing;
  if (image) record->image = *image;
  // Looked up again, since it may have been replaced meanwhile.
  if (own != nullptr) own = sandboxes.images.find(caller, image ? image->id : record->image_name);
  if (own != nullptr) begin_as(sandboxes, *own, *record);
  if (image) missing = begin_as_template(sandboxes, *record);
  const bool waits = !image || (missing && missing->runs_hooks);
  CO_RETURN_IF_ERROR(sandboxes.guests.check_launch(*record));
  // Before a warm instance is spent on it. The registry asks again.
  CO_RETURN_IF_ERROR(sandboxes.registry.admit({&*record, 1}, Arrival::created));
  // A warm instance would get past the host's refusal.
  const Capacity& room = sandboxes.memory.local_capacity();
  const bool is_plain = record->mounts.empty() && !runs_containers(sandboxes.profiles, *record) &&
                        !record->memory && record->origin == record->image.snapshot;
  if (!waits && !missing && is_plain && sandboxes.capabilities_of(*record).has_warm_pool &&
      room.memory_bytes > 0 && room.disk_bytes >= 0)
    warm = sandboxes.warm_pool.take(*record);
  record->instance = warm.value_or(record->instance);
  const auto added = co_await sandboxes.registry.add({std::move(*record)});
  if (warm) co_await sandboxes.collector.unpin(*warm);
  if (!added) co_return added.error();
  const SandboxLock& lock = added->front();
  const SandboxPtr sandbox = lock.sandbox();

  if (waits) {
    sandbox->progress = "beginning";
    spawn(build_then_provision(sandboxes, sandbox));
    co_return sandbox;
  }
  const auto made = co_await provision_or_destroy(
      sandboxes, lock, warm ? InstanceOrigin::warm_pool : InstanceOrigin::made_now);
  if (made && missing) spawn(make_template(sandboxes, sandbox->record()));
  co_return made;
}

}  // namespace paddock
