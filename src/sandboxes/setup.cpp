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

std::vector<wire::SetupStep> hook_steps(const std::vector<Hook>& hooks, const WorkContext& context,
                                        HookKind hook_kind) {
  const bool creates = hook_kind == HookKind::on_create;
  const std::string_view kind = creates ? "on_create" : "on_start";
  std::vector<wire::SetupStep> steps;
  steps.reserve(hooks.size());
  for (const auto& hook : hooks) {
    steps.push_back({.name = fmt::format("{} {}", kind, quote(hook.command)),
                     .command = hook_command(context, hook, hook_kind),
                     .cwd = hook.host ? "" : context.workdir,
                     .user = hook.host ? "" : context.user,
                     .key = hook.secrets.empty() ? "" : fmt::format("{} {}", kind, steps.size())});
  }
  return steps;
}

// A user who is only a number has the group of that number.
std::string give_to(const std::string& user, const std::string& folder) {
  if (user.find(':') != std::string::npos)
    return fmt::format("chown -hR -- {} {}", shell_word(user), shell_word(folder));
  return fmt::format(R"sh(chown -hR -- {0}:"$(id -g -- {0} 2>/dev/null || echo {0})" {1})sh",
                     shell_word(user), shell_word(folder));
}

// It comes last, so that on_create may clone into the folder and make the user.
std::optional<wire::SetupStep> prepare_workdir(const WorkContext& context) {
  if (context.workdir.empty() && context.user.empty()) return std::nullopt;
  const std::string folder = context.workdir.empty() ? wire::workspace_path : context.workdir;
  std::string command = "mkdir -p " + shell_word(folder);
  if (!context.user.empty()) command += " && " + give_to(context.user, wire::workspace_path);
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
    announce_readiness(listeners, *sandbox);
    if (!reply) break;
  }
}

}  // namespace

WorkContext work_context_of(const Profiles& profiles, const SandboxRecord& record) {
  const Profile& chosen = profile_of(profiles, record.profile);
  WorkContext context{record.image.user, record.image.workdir, chosen.wrapper};
  if (!chosen.user.empty()) context.user = chosen.user;
  if (!record.project.user.empty()) context.user = record.project.user;
  if (!chosen.workdir.empty()) context.workdir = chosen.workdir;
  if (!record.project.workdir.empty()) context.workdir = record.project.workdir;
  if (!record.project.wrapper.empty()) append_words(context.wrapper, record.project.wrapper);
  const auto home = record.image.environment.find("HOME");
  if (home != record.image.environment.end() && !context.user.empty() &&
      context.user == record.image.user)
    context.home = home->second;
  return context;
}

StringMap own_variables(const SandboxRecord& record) {
  StringMap variables = record.own.env;
  if (record.own.header_rules.empty()) return variables;
  for (const char* name : wire::trusted_authorities_variables)
    variables.emplace(name, wire::trusted_authorities_path);
  return variables;
}

bool runs_containers(const Profiles& profiles, const SandboxRecord& record) {
  return record.builds_images || profile_of(profiles, record.profile).containers;
}

EgressPolicy egress_of(const Profiles& profiles, const SandboxRecord& record) {
  EgressPolicy policy = profile_of(profiles, record.profile).egress;
  for (const auto& text : record.deny) {
    if (auto rule = EgressRule::parse(text))
      policy.deny.emplace_back(std::move(*rule)).is_sandboxs_own = true;
  }
  const Restriction restriction = record.own.restriction.value_or(Restriction{});
  policy.restriction = {parse_rules(restriction.deny), parse_rules(restriction.except)};
  // A profile that was removed closes the network.
  if (!profiles.contains(record.profile)) return policy;
  for (const auto& text : record.allow) {
    if (auto rule = EgressRule::parse(text)) policy.allow.push_back(std::move(*rule));
  }
  return policy;
}

Result<> check_limits(const Profile& profile, const Limits& before, const Limits& wanted) {
  const auto is_over = [&](auto limit) {
    return wanted.*limit > std::max(profile.most.*limit, before.*limit);
  };
  const auto refusal = [](const std::string& most, const char* key) {
    return Error{Code::denied, "the profile permits at most " + most,
                 fmt::format("Ask for less, or have an administrator raise its {}.", key)};
  };
  if (is_over(&Limits::cpu_millis))
    return refusal(fmt::format("{:g} CPUs", static_cast<double>(profile.most.cpu_millis) / 1000),
                   "max_cpus");
  if (is_over(&Limits::memory_bytes))
    return refusal(format_size(profile.most.memory_bytes) + " of memory", "max_memory");
  if (is_over(&Limits::disk_bytes))
    return refusal(format_size(profile.most.disk_bytes) + " of disk", "max_disk");
  return {};
}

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

std::string hook_command(const WorkContext& context, const Hook& hook, HookKind kind) {
  return kind == HookKind::on_create || hook.host ? hook.command
                                                  : wrapped(context.wrapper, hook.command);
}

void apply_work_context(const WorkContext& context, wire::RunJob& job) {
  // A wrapper is a piece of a shell's line.
  if (!job.argv.empty() && !context.wrapper.empty())
    job.command = "exec " + shell_line(std::exchange(job.argv, {}));
  make_room_for_command(job, context.wrapper);
  job.command = wrapped(context.wrapper, job.command);
  job.user = context.user;
  if (!context.home.empty()) job.environment.emplace("HOME", context.home);
  job.preferred_cwd = context.workdir;
}

std::optional<wire::SetupPlan> setup_plan(const Profiles& profiles, const SandboxRecord& record) {
  const Profile& profile = profile_of(profiles, record.profile);
  const WorkContext context = work_context_of(profiles, record);
  std::vector<Hook> on_start = profile.on_start;
  if (!record.project.on_start.empty()) on_start.push_back({record.project.on_start});
  wire::SetupPlan plan{record.lineage, hook_steps(profile.on_create, context, HookKind::on_create),
                       hook_steps(on_start, context, HookKind::on_start)};
  plan.user = context.user;
  plan.workdir = context.workdir;
  // Another host may not keep the file in which the guest notes that they have run.
  if (record.created && !record.host_key().empty()) plan.on_create.clear();
  if (!context.user.empty() && !plan.on_create.empty())
    plan.hand_over = {"giving the workspace to " + context.user,
                      give_to(context.user, wire::workspace_path)};
  if (!context.user.empty() && !context.workdir.empty())
    plan.hand_over_workdir = {"giving the workdir to " + context.user,
                              give_to(context.user, context.workdir)};
  if (auto last = prepare_workdir(context)) plan.on_create.push_back(std::move(*last));
  for (const auto& service : services_of(profiles, record)) {
    plan.services.push_back({"service " + service.name, wrapped(context.wrapper, service.command),
                             context.workdir, context.user, service.port.value_or(0)});
  }
  if (const auto desktop = record.image.environment.find(desktop_variable);
      desktop != record.image.environment.end()) {
    // The disk may have been another user's.
    if (!context.user.empty())
      plan.on_start.push_back({"clearing the display", "rm -f /tmp/.X0-lock /tmp/.X11-unix/X0"});
    plan.services.push_back({"the desktop", wrapped(context.wrapper, desktop->second),
                             context.workdir, context.user, desktop_port});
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
