#include "features/lifecycle/sandbox_view.h"

#include <fmt/core.h>

#include "sandboxes/setup.h"

namespace paddock {
namespace {

std::string persistence(const HostCapabilities& capabilities, Milliseconds idle_timeout) {
  std::string sentence =
      capabilities.keeps_memory
          ? "The whole disk, processes and memory survive sleep, stop and fork"
          : "Only files survive sleep, stop and fork, because this host cannot keep memory";
  if (capabilities.only_workspace)
    sentence =
        "Only /work, which is /workspace, persists through sleep, stop and fork: the root is "
        "rebuilt on wake, and no process is kept";
  if (!capabilities.sleeps) {
    sentence += "; it never sleeps, since " + one_line(capabilities.sleeps.why_not, 200) + ".";
  } else {
    sentence += idle_timeout == 0s ? "; it never sleeps by itself."
                                   : "; it sleeps after " + format_duration(idle_timeout.count()) +
                                         " idle, and any use wakes it.";
  }
  if (!capabilities.containers) return sentence;
  return sentence + " Programs reach the network through the proxy variables, and its rules are " +
         (capabilities.enforces_egress
              ? "enforced."
              : "unverified for other traffic: " +
                    one_line(capabilities.enforces_egress.why_not, 200) + ".");
}

Strings checkpoint_names(const SandboxRecord& record) {
  Strings names;
  for (const auto& checkpoint : record.checkpoints) names.push_back(checkpoint.name);
  return names;
}

std::string parent_checkpoint(const Registry& registry, const SandboxRecord& record) {
  const SandboxPtr parent = registry.with_id(record.parent);
  if (!parent) return "";
  const auto& all = parent->record().checkpoints;
  const auto found = std::ranges::find(all, record.origin, &Checkpoint::snapshot);
  return found == all.end() ? "" : found->name;
}

std::string note(const Sandbox& sandbox) {
  if (!sandbox.progress.empty()) return "Its image is being built: " + sandbox.progress + ".";
  if (sandbox.record().status == Status::running && !sandbox.sleepless.empty()) {
    return "It stays awake, because " + sandbox.sleepless + ".";
  }
  return sandbox.record().notice;
}

}  // namespace

std::string describe_limits(const Limits& limits, const HostCapabilities& capabilities) {
  return fmt::format(
      "{:g} CPU{}, {} of memory, {}, {}", static_cast<double>(limits.cpu_millis) / 1000,
      limits.cpu_millis == 1000 ? "" : "s", format_size(limits.memory_bytes),
      capabilities.limits_disk ? format_size(limits.disk_bytes) + " of disk" : "no disk limit",
      capabilities.limits_processes ? fmt::format("{} processes", limits.processes)
                                    : "no process limit of its own");
}

SandboxView sandbox_view(const Sandboxes& sandboxes, const Sandbox& sandbox, const Call& call) {
  const SandboxRecord& record = sandbox.record();
  const wire::SetupState setup = setup_state(sandbox);
  const HostCapabilities& capabilities = sandboxes.capabilities_of(record);
  const bool at_rest = record.status == Status::sleeping || record.status == Status::stopped;
  const WorkContext context = work_context_of(sandboxes.profiles, record);
  SandboxView view{
      .name = record.name,
      .id = record.id,
      .status = record.status,
      .size = record.size,
      .region = capabilities.region,
      .host = record.host,
      .profile = record.profile,
      .image = record.image_name,
      .resources = describe_limits(record.limits, capabilities),
      .persistence = record.status == Status::deleted
                         ? "Nothing is left of it."
                         : persistence(capabilities, idle_timeout_of(sandboxes.profiles, record)),
      .created_at = format_time(record.created_unix_ms),
      .labels = record.labels,
      .memory = at_rest ? std::optional(record.memory) : std::nullopt,
      .parent = record.parent,
      .expires_at = record.expires_unix_ms ? format_time(*record.expires_unix_ms) : "",
      .hold = hold_view(record),
      .note = sandboxes.hosts.online(record.host_key())
                  ? note(sandbox)
                  : "Its host is offline, so this is how it was last seen.",
      .workspace = std::string(name_of(setup.phase)),
      .problem = setup.problem,
      .services = services_of(sandboxes.profiles, record),
      .owner = record.owner,
      .shared = record.shared,
      .max_cost = record.max_cost,
      .checkpoints = checkpoint_names(record),
      .parent_checkpoint = parent_checkpoint(sandboxes.registry, record),
      .user = context.user,
      .workdir = context.workdir,
      .allow = record.allow,
      .deny = record.deny,
      .on_expiry = record.own.on_expiry,
      .restriction = record.own.restriction};
  for (const HeaderRule& rule : record.own.header_rules) view.header_hosts.push_back(rule.host);
  for (const Mount& mount : record.mounts) view.mounts.push_back(mount.shown());
  if (record.status != Status::deleted && runs_containers(sandboxes.profiles, record))
    append_words(view.persistence,
                 "Its containers are stopped and started again whenever memory is saved, and keep "
                 "their files.");
  for (const LifecycleHooks* hooks : sandboxes.registry.hooks())
    hooks->add_to_view(record, call, view);
  return view;
}

void add_commands(SandboxView& view) {
  view.ssh_command =
      ssh_command(view.id, view.user.empty() ? "root" : view.user.substr(0, view.user.find(':')));
  view.mount_command = "paddock mount " + view.name;
}

SandboxView view_with_memory(const Sandboxes& sandboxes, const Sandbox& sandbox, const Call& call) {
  SandboxView view = sandbox_view(sandboxes, sandbox, call);
  view.memory = sandbox.record().memory;
  if (sandbox.record().memory && runs_containers(sandboxes.profiles, sandbox.record()))
    append_words(view.note, "Any containers that were running start again, without their memory.");
  return view;
}

std::optional<HoldView> hold_view(const SandboxRecord& record) {
  if (!is_held(record)) return std::nullopt;
  return HoldView{format_time(record.hold.until_unix_ms), record.hold.reason};
}

}  // namespace paddock
