#include "features/secrets/leased_jobs.h"

#include <fmt/core.h>

#include "base/ids.h"
#include "sandboxes/setup.h"

namespace paddock {
namespace {

// Those that have had their secrets over one connection to the guest.
struct LeasedHooks {
  std::weak_ptr<wire::Mux> guest;
  std::set<std::string> keys;
};

bool is_first_lease(Sandbox& sandbox, std::string key) {
  auto& leased = sandbox.feature_state<LeasedHooks>();
  if (leased.guest.lock() != sandbox.guest) leased = {sandbox.guest};
  return leased.keys.insert(std::move(key)).second;
}

Task<Result<std::shared_ptr<Lease>>> lease_for(Sandboxes& sandboxes, Leases& leases,
                                               SandboxPtr sandbox, std::string key,
                                               wire::RunJob& job) {
  const Profile& profile = profile_of(sandboxes.profiles, sandbox->record().profile);
  const bool creates = key.starts_with("on_create ");
  const auto& hooks = creates ? profile.on_create : profile.on_start;
  const auto index = parse_integer(key.substr(key.find(' ') + 1)).value_or(-1);
  // The guest is not trusted, so each hook gets its secrets once, while the set-up is under way.
  if (index < 0 || index >= std::ssize(hooks) || (creates && sandbox->record().created) ||
      Clock::now() > sandbox->setup_grace ||
      !is_first_lease(*sandbox, fmt::format("{} {}", creates, index))) {
    co_return Error{Code::denied, "its secrets are not given again", "Create another sandbox."};
  }
  job.command = hook_command(work_context_of(sandboxes.profiles, sandbox->record()), hooks[index],
                             creates ? HookKind::on_create : HookKind::on_start);
  const auto requests = parse_secret_requests(hooks[index].secrets);
  if (!requests) co_return requests.error();
  const Caller owner{sandbox->record().workspace, sandbox->record().owner, Scope::sandboxes};
  co_return co_await leases.grant(
      owner, sandbox, creates ? SecretPhase::template_seed : SecretPhase::sidecar_internal,
      *requests, job);
}

}  // namespace

Task<> hold_until_end(SandboxHandle handle, std::string job, std::shared_ptr<Lease> /*lease*/) {
  while (true) {
    const auto report = co_await handle.ask(
        wire::ReadJob{.id = job, .wait_ms = 3'600'000, .max_bytes = 0}, {.deadline = never});
    if (!report || report->state.exit_code) break;
    co_await sleep_for(100ms);
  }
  // The guest ends what it left behind, and this waits for that.
  std::ignore = co_await handle.ask(wire::ReadJob{.id = job, .kill = true, .max_bytes = 0});
}

Task<> run_leased_hook(Sandboxes& sandboxes, Leases& leases, SandboxPtr sandbox, std::string key) {
  const auto guest = sandbox->guest;
  wire::RunHook request{
      key, {.id = new_id("job"), .cwd = wire::workspace_path, .timeout_ms = 3'600'000}};
  const auto lease = co_await lease_for(sandboxes, leases, sandbox, key, request.job);
  if (!lease) request = {key, {}, lease.error().text()};
  if (guest)
    std::ignore =
        co_await wire::call(guest->open(), std::move(request), {.deadline = after(65min)});
}

}  // namespace paddock
