#include "features/secrets/secret_hooks.h"

#include "dispatch/masking.h"
#include "features/secrets/given_secrets.h"
#include "features/secrets/leased_jobs.h"
#include "features/secrets/managed_commands.h"
#include "wire/masker.h"

namespace paddock {
namespace {

struct SetupWatch {
  bool changed = false;
  bool attending = false;
};

}  // namespace

Result<> SecretHooks::admit_variables(const Caller& owner, const StringMap& variables) const {
  return vault_.check_variables(owner, variables);
}

void SecretHooks::on_fork(const SandboxRecord& parent, SandboxRecord& fork) {
  fork.set_feature_data(parent.feature_data<GivenSecrets>());
}

void SecretHooks::on_setup_change(const SandboxPtr& sandbox) {
  auto& watch = sandbox->feature_state<SetupWatch>();
  watch.changed = true;
  if (!std::exchange(watch.attending, true)) spawn(attend_to_setup(sandbox));
}

// One step at a time and only for the latest state, however often the guest changes that.
Task<> SecretHooks::attend_to_setup(SandboxPtr sandbox) {
  auto& watch = sandbox->feature_state<SetupWatch>();
  const Undo done([&] { watch.attending = false; });
  while (std::exchange(watch.changed, false)) {
    const wire::SetupState state = sandbox->setup;
    if (!sandbox->record().created &&
        (state.phase == wire::SetupPhase::starting || state.phase == wire::SetupPhase::ready)) {
      std::ignore = co_await sandboxes_.amend(sandbox, [](SandboxRecord& record) {
        record.created = true;
        return Result<>();
      });
    }
    if (!state.awaits.empty() && state.awaits == sandbox->setup.awaits)
      co_await run_leased_hook(sandboxes_, leases_, sandbox, state.awaits);
  }
}

void SecretHooks::add_to_view(const SandboxRecord& record, const Call& call,
                              SandboxView& view) const {
  if (!view.problem.empty() && wire::mask(view.problem, leases_.given_to(record, call.caller)))
    call.mask.mark_used();
}

Result<> SecretHooks::before_call(Call& call, const OperationInfo& operation,
                                  std::string_view sandbox) {
  if (sandbox.empty()) return {};
  const SandboxPtr found = sandboxes_.registry.find(call.caller, sandbox).value_or(nullptr);
  if (!found) return {};  // The handler says so.
  if (operation.any_code)
    RETURN_IF_ERROR(expect_shell(profile_of(sandboxes_.profiles, found->record().profile)));
  call.mask.add([this, &call, found] { return leases_.given_to(found->record(), call.caller); });
  return {};
}

}  // namespace paddock
