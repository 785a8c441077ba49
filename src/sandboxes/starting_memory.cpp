#include "sandboxes/starting_memory.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/version.h"
#include "builtin_images/recipes.h"
#include "crypto/sha256.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

std::string started_from_files(const std::string& reason) {
  return "The sandbox started from its image's files, without the processes, because " + reason +
         ".";
}

// Empty if nothing stands in the way.
std::string why_not_restored(const Sandboxes& sandboxes, const SavedProcesses& saved,
                             const SandboxRecord& record) {
  const HostCapabilities& capabilities = sandboxes.capabilities_of(record);
  if (!capabilities.stores_images) return "an image's memory stays on the local host";
  if (!capabilities.keeps_memory)
    return "this host cannot keep memory: " + capabilities.keeps_memory.why_not;
  if (encode(saved.mounts) != encode(record.mounts))
    return "it was saved with other volumes or folders";
  if (saved.containers != runs_containers(sandboxes.profiles, record))
    return fmt::format("it was saved under a profile {} containers",
                       saved.containers ? "with" : "without");
  if (saved.bytes > record.limits.memory_bytes / 10 * 9)
    return fmt::format("they hold {}, which is too much for this size", rough_size(saved.bytes));
  return "";
}

}  // namespace

std::string setup_digest(const Profiles& profiles, const SandboxRecord& record) {
  SandboxRecord anonymous = record;
  anonymous.lineage = "any";
  const Profile& profile = profile_of(profiles, record.profile);
  const auto plan = setup_plan(profiles, anonymous).value_or(wire::SetupPlan{});
  return sha256(
      to_text(json::array{encode(plan), encode(profile.on_create), encode(profile.on_start)}));
}

std::optional<WantedTemplate> template_for(const Sandboxes& sandboxes,
                                           const SandboxRecord& record) {
  const Profile& profile = profile_of(sandboxes.profiles, record.profile);
  const HostCapabilities& capabilities = sandboxes.capabilities_of(record);
  // The id of a mounted folder is new each time, so no other sandbox would be alike.
  if (!capabilities.stores_images || !capabilities.keeps_memory || record.internal ||
      record.lineage.empty() || record.memory || profile.start_ready == false ||
      std::ranges::any_of(record.mounts, &Mount::is_folder))
    return std::nullopt;

  const bool runs_hooks = setup_plan(sandboxes.profiles, record).has_value();
  const Preparation preparation = preparation_of(record.image_name);
  // Of all that may run in a template, only a kernel can take on a sandbox's variables later.
  if (!own_variables(record).empty() && (runs_hooks || preparation != Preparation::python_kernel))
    return std::nullopt;
  const bool is_slow_to_begin = preparation != Preparation::none && record.origin.empty() &&
                                record.image.root.empty() && record.mounts.empty();
  if (profile.start_ready != true && (!is_slow_to_begin || runs_hooks)) return std::nullopt;

  WantedTemplate wanted{.group = runs_hooks ? record.profile : record.image_name,
                        .owner = runs_hooks ? record.owner : "",
                        .runs_hooks = runs_hooks};
  const WorkContext context = work_context_of(sandboxes.profiles, record);
  const json::array all{paddock_version,
                        wanted.group,
                        wanted.owner,
                        record.image.id,
                        setup_digest(sandboxes.profiles, record),
                        context.wrapper,
                        runs_containers(sandboxes.profiles, record),
                        record.limits.cpu_millis,
                        record.limits.memory_bytes,
                        encode(record.mounts),
                        encode(profile.env),
                        encode(record.env)};
  wanted.name = "ready-" + sha256(to_text(all)).substr(0, 12);
  return wanted;
}

void begin_as(const Sandboxes& sandboxes, const ImageRecord& image, SandboxRecord& record) {
  if (sandboxes.capabilities_of(record).stores_images) record.origin = image.image.snapshot;
  if (const auto data = parse_json(image.feature_json); data && data->is_object()) {
    for (const auto& entry : data->as_object()) record.feature_json.as_object().insert(entry);
  }
  if (!image.processes || record.lineage.empty()) return;
  const SavedProcesses& saved = *image.processes;
  for (const Service& service : saved.services) {
    if (std::ranges::count(record.services, service.name, &Service::name) == 0 &&
        profile_of(sandboxes.profiles, record.profile).shell)
      record.services.push_back(service);
  }
  if (profile_of(sandboxes.profiles, record.profile).shell)
    record.own.env.insert(saved.env.begin(), saved.env.end());
  // As in a fork, hooks that have run do not run again.
  if (!saved.lineage.empty() && saved.setup_digest == setup_digest(sandboxes.profiles, record)) {
    record.lineage = saved.lineage;
    record.created = true;
  }
  const std::string obstacle = why_not_restored(sandboxes, saved, record);
  record.memory = obstacle.empty();
  if (!record.memory) record.notice = started_from_files(obstacle);
}

Task<Result<GuestConnection>> launch_with_memory(Sandboxes& sandboxes, SandboxRecord& record) {
  Host& host = sandboxes.hosts.of(record);
  const auto copied = co_await host.copy(
      {.from = record.origin, .to = record.instance, .memory = true, .transient = true});
  if (!copied) co_return copied.error();
  Result<GuestConnection> guest = Error{Code::conflict, "its saved memory is missing", {}};
  if (*copied) guest = co_await sandboxes.lifecycle.launch(record);
  // A shortage may pass, and is no reason to give up the memory.
  if (guest || guest.error().code != Code::conflict) co_return guest;

  record.memory = false;
  record.notice = started_from_files(guest.error().cause);
  // The next sandbox has it made afresh.
  for (const auto& image : sandboxes.images.templates_in(record.workspace)) {
    if (image.image.snapshot == record.origin)
      std::ignore = co_await sandboxes.images.remove(image.image.id);
  }
  CO_RETURN_IF_ERROR(co_await host.stop({.instance = record.instance, .memory = false}));
  co_return co_await sandboxes.lifecycle.launch(record);
}

}  // namespace paddock
