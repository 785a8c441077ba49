#include "operations/sandbox_view.h"

#include <fmt/core.h>

#include "access/ssh.h"
#include "operations/masking.h"
#include "operations/services.h"
#include "sandboxes/setup.h"
#include "wire/masker.h"

namespace paddock {
namespace {

std::string persistence(const Traits& traits, Milliseconds idle_timeout) {
  std::string sentence =
      traits.no_memory.empty()
          ? "The whole disk, processes and memory survive sleep, stop and fork"
          : "Only files survive sleep, stop and fork, because this host cannot keep memory";
  if (traits.only_workspace)
    sentence =
        "Only /work, which is /workspace, persists through sleep, stop and fork: the root is "
        "rebuilt on wake, and no process is kept";
  if (!traits.no_sleep.empty()) {
    sentence += "; it never sleeps, since " + one_line(traits.no_sleep, 200) + ".";
  } else {
    sentence += idle_timeout == 0s ? "; it never sleeps by itself."
                                   : "; it sleeps after " + format_duration(idle_timeout.count()) +
                                         " idle, and any use wakes it.";
  }
  if (!traits.containers) return sentence;
  return sentence + " Programs reach the network through the proxy variables, and its rules are " +
         (traits.no_egress_control.empty()
              ? "enforced."
              : "unverified for other traffic: " + one_line(traits.no_egress_control, 200) + ".");
}

Strings checkpoint_names(const SandboxRecord& record) {
  Strings names;
  for (const auto& checkpoint : record.checkpoints) names.push_back(checkpoint.name);
  return names;
}

std::string parent_checkpoint(const Registry& registry, const SandboxRecord& record) {
  const SandboxPtr parent = registry.with_id(record.parent);
  if (!parent) return "";
  const auto& all = parent->record.checkpoints;
  const auto found = std::ranges::find(all, record.origin, &Checkpoint::snapshot);
  return found == all.end() ? "" : found->name;
}

std::string note(const Sandbox& sandbox) {
  if (!sandbox.progress.empty()) return "Its image is being built: " + sandbox.progress + ".";
  if (sandbox.record.status == Status::running && !sandbox.sleepless.empty()) {
    return "It stays awake, because " + sandbox.sleepless + ".";
  }
  return sandbox.record.notice;
}

}  // namespace

std::string describe_limits(const Limits& limits, const Traits& traits) {
  return fmt::format(
      "{:g} CPU{}, {} of memory, {}, {}", static_cast<double>(limits.cpu_millis) / 1000,
      limits.cpu_millis == 1000 ? "" : "s", format_size(limits.memory_bytes),
      traits.no_disk_limit.empty() ? format_size(limits.disk_bytes) + " of disk" : "no disk limit",
      traits.no_process_limit.empty() ? fmt::format("{} processes", limits.processes)
                                      : "no process limit of its own");
}

SandboxView view_of(const Sandbox& sandbox, const Call& call) {
  const Sandboxes& sandboxes = call.sandboxes;
  const SandboxRecord& record = sandbox.record;
  const wire::SetupState setup = setup_state(sandbox);
  const Traits& traits = sandboxes.traits_of(record);
  // A public share's URL is all that it takes to use it.
  std::vector<ShareView> shares;
  for (const auto& share : record.shares) {
    if (call.caller.scope < Scope::sandboxes || record.status == Status::deleted) break;
    shares.push_back({share.port, call.services.shares.addresses().of(share.label).text(),
                      share.is_private ? "private" : "public"});
  }
  const bool at_rest = record.status == Status::sleeping || record.status == Status::stopped;
  std::string problem = setup.problem;
  if (!problem.empty() && wire::mask(problem, call.services.leases.given_to(record, call.caller)))
    call.mask.mark_used();
  const Profile& profile = profile_of(sandboxes.profiles, record.profile);
  return {.name = record.name,
          .id = record.id,
          .status = record.status,
          .size = record.size,
          .region = traits.region,
          .host = record.host,
          .profile = record.profile,
          .image = record.image_name,
          .resources = describe_limits(record.limits, traits),
          .persistence = persistence(traits, idle_timeout_of(sandboxes.profiles, record)),
          .created_at = format_time(record.created_unix_ms),
          .labels = record.labels,
          .memory = at_rest ? std::optional(record.memory) : std::nullopt,
          .parent = record.parent,
          .expires_at = record.expires_unix_ms ? format_time(*record.expires_unix_ms) : "",
          .hold = hold_view(record),
          .note = sandboxes.hosts.online(record.host_key())
                      ? note(sandbox)
                      : "Its host is offline, so this is how it was last seen.",
          .workspace = setup.phase,
          .problem = std::move(problem),
          .services = services_of(sandboxes.profiles, record),
          .shares = std::move(shares),
          .owner = record.owner,
          .shared = record.shared,
          .max_cost = record.max_cost,
          .checkpoints = checkpoint_names(record),
          .parent_checkpoint = parent_checkpoint(sandboxes.registry, record),
          .user = profile.user,
          .workdir = profile.workdir};
}

void add_commands(SandboxView& view) {
  view.ssh_command = ssh_command(view.id, view.user.empty() ? "root" : view.user);
  view.mount_command = "paddock mount " + view.name;
}

SandboxView view_with_memory(const Sandbox& sandbox, const Call& call) {
  SandboxView view = view_of(sandbox, call);
  view.memory = sandbox.record.memory;
  return view;
}

std::optional<HoldView> hold_view(const SandboxRecord& record) {
  if (!is_held(record)) return std::nullopt;
  return HoldView{format_time(record.hold.until_unix_ms), record.hold.reason};
}

}  // namespace paddock
