#include "sandboxes/setup.h"

#include <fmt/core.h>

#include <algorithm>

#include "images/recipes.h"
#include "wire/rpc.h"

namespace paddock {
namespace {

constexpr auto longest_grace = 4h;

std::string wrapped(const Profile& profile, const std::string& command) {
  // The inner shell is no login shell, which would undo what the wrapper has set.
  return profile.wrapper.empty()
             ? command
             : fmt::format(R"({} "$0" -c -- {})", profile.wrapper, shell_word(command));
}

std::vector<wire::Chore> hooks(std::string_view kind, const std::vector<Hook>& all) {
  std::vector<wire::Chore> chores;
  chores.reserve(all.size());
  for (const auto& hook : all) {
    chores.push_back(
        {.name = fmt::format("{} {}", kind, quote(hook.command)),
         .command = hook.command,
         .key = hook.secrets.empty() ? "" : fmt::format("{} {}", kind, chores.size())});
  }
  return chores;
}

// It comes last, so that on_create may clone into the folder and make the user.
std::optional<wire::Chore> hand_over_workdir(const Profile& profile) {
  if (profile.workdir.empty() && profile.user.empty()) return std::nullopt;
  const std::string folder = profile.workdir.empty() ? wire::workspace_path : profile.workdir;
  std::string command = "mkdir -p " + shell_word(folder);
  const Names names = split(folder, '/');
  if (!profile.user.empty() && !names.empty() && (names[0] == "workspace" || names[0] == "work")) {
    command += fmt::format(" && chown -hR -- {} {}", shell_word(profile.user), shell_word(folder));
  }
  return wire::Chore{"preparing " + folder, command};
}

Task<> follow(SandboxPtr sandbox, std::shared_ptr<wire::Mux> link,
              std::function<void(const SandboxPtr&)> on_change) {
  for (std::optional<wire::SetupState> known;; co_await sleep_for(10ms)) {
    const auto reply = co_await wire::call(link->open(), wire::ReadSetup{.unlike = known},
                                           {.deadline = never, .max_reply_bytes = 16 * kib});
    if (sandbox->link != link || link->closed()) break;
    known = sandbox->setup = reply ? reply->state : wire::SetupState{"failed", reply.error().cause};
    if (!sandbox->setup.under_way()) sandbox->setup_grace = sandbox->services_due = {};
    sandbox->changed.notify();
    on_change(sandbox);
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

void apply_profile(const Profile& profile, wire::RunJob& job, bool has_own_cwd) {
  job.command = wrapped(profile, job.command);
  job.user = profile.user;
  if (!has_own_cwd) job.preferred_cwd = profile.workdir;
}

std::optional<wire::SetupPlan> setup_plan(const Profiles& profiles, const SandboxRecord& record) {
  const Profile& profile = profile_of(profiles, record.profile);
  wire::SetupPlan plan{record.lineage, hooks("on_create", profile.on_create),
                       hooks("on_start", profile.on_start)};
  // Another host may not keep the file in which the guest notes that they have run.
  if (record.created && !record.host_key().empty()) plan.on_create.clear();
  if (auto last = hand_over_workdir(profile)) plan.on_create.push_back(std::move(*last));
  for (const auto& service : services_of(profiles, record)) {
    plan.services.push_back({"service " + service.name, wrapped(profile, service.command),
                             profile.workdir, profile.user, service.port.value_or(0)});
  }
  if (const auto desktop = record.image.environment.find(desktop_variable);
      desktop != record.image.environment.end()) {
    plan.services.push_back(
        {.name = "the desktop", .command = desktop->second, .port = desktop_port});
  }
  if (record.lineage.empty() ||
      (plan.on_create.empty() && plan.on_start.empty() && plan.services.empty()))
    return std::nullopt;
  return plan;
}

void follow_setup(const SandboxPtr& sandbox, const std::optional<wire::SetupPlan>& plan,
                  std::function<void(const SandboxPtr&)> on_change) {
  sandbox->leased_hooks.clear();
  sandbox->setup = {};
  sandbox->setup_grace = plan ? after(longest_grace) : Deadline();
  if (!plan) return;
  // The guest corrects this guess in a moment.
  const bool is_new = sandbox->record.status == Status::starting && sandbox->record.parent.empty();
  sandbox->setup.phase = is_new && !plan->on_create.empty() ? "creating" : "starting";
  spawn(follow(sandbox, sandbox->link, std::move(on_change)));
}

Task<> wait_for_setup(SandboxPtr sandbox, Deadline deadline, std::stop_token stop) {
  const std::stop_callback wake(stop, [&] { sandbox->changed.notify(); });
  co_await sandbox->changed.wait_until(
      [&] {
        return !sandbox->setup.under_way() || sandbox->record.status != Status::running ||
               stop.stop_requested();
      },
      deadline);
}

wire::SetupState setup_state(const Sandbox& sandbox) {
  if (sandbox.record.status == Status::starting) return {"creating"};
  return sandbox.record.status == Status::failed
             ? wire::SetupState{"failed", one_line(sandbox.record.notice, 1500)}
             : sandbox.setup;
}

}  // namespace paddock
