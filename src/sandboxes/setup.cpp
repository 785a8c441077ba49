#include "sandboxes/setup.h"

#include <fmt/core.h>

#include <algorithm>

#include "builtin_images/recipes.h"
#include "wire/rpc.h"

namespace paddock {
namespace {

constexpr auto longest_grace = 4h;

constexpr std::size_t max_argument_bytes = 128'000;  // The kernel takes 128 KiB.

std::string wrapped(const std::string& wrapper, const std::string& command) {
  // The inner shell is no login shell, which would undo what the wrapper has set.
  return wrapper.empty() ? command
                         : fmt::format(R"({} "$0" -c -- {})", wrapper, shell_word(command));
}

std::vector<wire::SetupStep> hook_steps(const Profile& profile, HookKind hook_kind) {
  const bool creates = hook_kind == HookKind::on_create;
  const std::string_view kind = creates ? "on_create" : "on_start";
  std::vector<wire::SetupStep> steps;
  for (const auto& hook : creates ? profile.on_create : profile.on_start) {
    steps.push_back({.name = fmt::format("{} {}", kind, quote(hook.command)),
                     .command = hook_command(profile, hook, hook_kind),
                     .cwd = hook.host ? "" : profile.workdir,
                     .user = hook.host ? "" : profile.user,
                     .key = hook.secrets.empty() ? "" : fmt::format("{} {}", kind, steps.size())});
  }
  return steps;
}

// A user who is only a number has the group of that number.
std::string give_to(const std::string& user, const std::string& folder) {
  return fmt::format(R"sh(chown -hR -- {0}:"$(id -g -- {0} 2>/dev/null || echo {0})" {1})sh",
                     shell_word(user), shell_word(folder));
}

// It comes last, so that on_create may clone into the folder and make the user.
std::optional<wire::SetupStep> prepare_workdir(const Profile& profile) {
  if (profile.workdir.empty() && profile.user.empty()) return std::nullopt;
  const std::string folder = profile.workdir.empty() ? wire::workspace_path : profile.workdir;
  std::string command = "mkdir -p " + shell_word(folder);
  if (!profile.user.empty()) command += " && " + give_to(profile.user, wire::workspace_path);
  return wire::SetupStep{"preparing " + folder, command};
}

Task<> follow(SandboxPtr sandbox, std::shared_ptr<wire::Mux> guest,
              std::span<LifecycleHooks* const> listeners) {
  for (std::optional<wire::SetupState> known;; co_await sleep_for(10ms)) {
    const auto reply = co_await wire::call(guest->open(), wire::ReadSetup{.unlike = known},
                                           {.deadline = never, .max_reply_bytes = 16 * kib});
    if (sandbox->guest != guest || guest->closed()) break;
    known = sandbox->setup =
        reply ? reply->state : wire::SetupState{wire::SetupPhase::failed, reply.error().cause};
    if (!sandbox->setup.under_way()) sandbox->setup_grace = sandbox->services_due = {};
    sandbox->changed.notify();
    for (LifecycleHooks* hooks : listeners) hooks->on_setup_change(sandbox);
    if (!reply) break;
  }
}

}  // namespace

Milliseconds idle_timeout_of(const Profiles& profiles, const SandboxRecord& record) {
  return record.idle_timeout_ms ? Milliseconds(*record.idle_timeout_ms)
                                : profile_of(profiles, record.profile).idle_timeout;
}

std::vector<Service> services_of(const Profiles& profiles, const SandboxRecord& record) {
  std::vector<Service> services = record.services;
  for (const auto& service : profile_of(profiles, record.profile).services) {
    if (std::ranges::count(record.services, service.name, &Service::name) == 0)
      services.push_back(service);
  }
  return services;
}

void make_room_for_command(wire::RunJob& job, const std::string& wrapper) {
  if (job.command.size() <= max_argument_bytes &&
      wrapped(wrapper, job.command).size() <= max_argument_bytes)
    return;
  // If it were sourced, it could tell that from BASH_SOURCE.
  const auto line =
      fmt::format(R"sh(eval "$(cat {} || echo exit 126)")sh", wire::script_path(job.id));
  job.script = Bytes{std::exchange(job.command, line)};
}

std::string hook_command(const Profile& profile, const Hook& hook, HookKind kind) {
  return kind == HookKind::on_create || hook.host ? hook.command
                                                  : wrapped(profile.wrapper, hook.command);
}

void apply_profile(const Profile& profile, wire::RunJob& job) {
  // A wrapper is a piece of a shell's line.
  if (!job.argv.empty() && !profile.wrapper.empty())
    job.command = "exec " + shell_line(std::exchange(job.argv, {}));
  make_room_for_command(job, profile.wrapper);
  job.command = wrapped(profile.wrapper, job.command);
  job.user = profile.user;
  job.preferred_cwd = profile.workdir;
}

std::optional<wire::SetupPlan> setup_plan(const Profiles& profiles, const SandboxRecord& record) {
  const Profile& profile = profile_of(profiles, record.profile);
  wire::SetupPlan plan{record.lineage, hook_steps(profile, HookKind::on_create),
                       hook_steps(profile, HookKind::on_start)};
  plan.user = profile.user;
  plan.workdir = profile.workdir;
  // Another host may not keep the file in which the guest notes that they have run.
  if (record.created && !record.host_key().empty()) plan.on_create.clear();
  if (!profile.user.empty() && !plan.on_create.empty())
    plan.hand_over = {"giving the workspace to " + profile.user,
                      give_to(profile.user, wire::workspace_path)};
  if (!profile.user.empty() && !profile.workdir.empty())
    plan.hand_over_workdir = {"giving the workdir to " + profile.user,
                              give_to(profile.user, profile.workdir)};
  if (auto last = prepare_workdir(profile)) plan.on_create.push_back(std::move(*last));
  for (const auto& service : services_of(profiles, record)) {
    plan.services.push_back({"service " + service.name, wrapped(profile.wrapper, service.command),
                             profile.workdir, profile.user, service.port.value_or(0)});
  }
  if (const auto desktop = record.image.environment.find(desktop_variable);
      desktop != record.image.environment.end()) {
    // The disk may have been another user's.
    if (!profile.user.empty())
      plan.on_start.push_back({"clearing the display", "rm -f /tmp/.X0-lock /tmp/.X11-unix/X0"});
    plan.services.push_back({"the desktop", wrapped(profile.wrapper, desktop->second),
                             profile.workdir, profile.user, desktop_port});
  }
  if (record.lineage.empty() ||
      (plan.on_create.empty() && plan.on_start.empty() && plan.services.empty()))
    return std::nullopt;
  return plan;
}

void follow_setup(const SandboxPtr& sandbox, const std::optional<wire::SetupPlan>& plan,
                  std::span<LifecycleHooks* const> listeners) {
  sandbox->setup = {};
  sandbox->setup_grace = plan ? after(longest_grace) : Deadline();
  if (!plan) return;
  // The guest corrects this guess in a moment.
  const bool is_new =
      sandbox->record().status == Status::starting && sandbox->record().parent.empty();
  sandbox->setup.phase =
      is_new && !plan->on_create.empty() ? wire::SetupPhase::creating : wire::SetupPhase::starting;
  spawn(follow(sandbox, sandbox->guest, listeners));
}

Task<> wait_for_setup(SandboxPtr sandbox, Deadline deadline, std::stop_token stop) {
  const std::stop_callback wake(stop, [&] { sandbox->changed.notify(); });
  co_await sandbox->changed.wait_until(
      [&] {
        return !sandbox->setup.under_way() || sandbox->record().status != Status::running ||
               stop.stop_requested();
      },
      deadline);
}

wire::SetupState setup_state(const Sandbox& sandbox) {
  if (sandbox.record().status == Status::starting) return {wire::SetupPhase::creating};
  return sandbox.record().status == Status::failed
             ? wire::SetupState{wire::SetupPhase::failed, one_line(sandbox.record().notice, 1500)}
             : sandbox.setup;
}

}  // namespace paddock
