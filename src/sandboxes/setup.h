#pragma once

#include <stop_token>

#include "sandboxes/lifecycle_hooks.h"
#include "sandboxes/sandbox.h"
#include "wire/guest_protocol.h"

// What a profile, and the choices of a sandbox's creator, mean for one sandbox.
namespace paddock {

// Where, as whom and how its work is done. Each may be empty.
struct WorkContext {
  std::string user;
  std::string workdir;
  std::string wrapper;
  std::string home;  // In place of the user's own.

  // The same, but for that user if one is named.
  [[nodiscard]] WorkContext as(const std::string& other) const {
    return other.empty() || other == user ? *this : WorkContext{other, workdir, wrapper};
  }
};

// The sandbox's own choices come first, then its profile's, and then its image's.
WorkContext work_context_of(const Profiles& profiles, const SandboxRecord& record);
// Those that follow from its `OwnSettings`.
StringMap own_variables(const SandboxRecord& record);
bool runs_containers(const Profiles& profiles, const SandboxRecord& record);
EgressPolicy egress_of(const Profiles& profiles, const SandboxRecord& record);
// Whether the profile lets a caller have those limits in place of `before`.
Result<> check_limits(const Profile& profile, const Limits& before, const Limits& wanted);

Milliseconds idle_timeout_of(const Profiles& profiles, const SandboxRecord& record);
std::vector<Service> services_of(const Profiles& profiles, const SandboxRecord& record);

// Makes a job run its command from a file, if that is too long for an argument with `wrapper`.
void make_room_for_command(wire::RunJob& job, const std::string& wrapper = {});

void apply_work_context(const WorkContext& context, wire::RunJob& job);

enum class HookKind : std::uint8_t { on_create, on_start };

// The command line of a hook. Those of on_create have no wrapper, which may need what they make.
std::string hook_command(const WorkContext& context, const Hook& hook, HookKind kind);

// Empty if there is nothing to set up.
std::optional<wire::SetupPlan> setup_plan(const Profiles& profiles, const SandboxRecord& record);

// Keeps `sandbox->setup` true for as long as its present link lasts.
// The hooks are told of each new state.
void follow_setup(const SandboxPtr& sandbox, const std::optional<wire::SetupPlan>& plan,
                  std::span<LifecycleHooks* const> listeners);

// Until it is ready or has failed, no longer runs, the deadline, or a stop.
Task<> wait_for_setup(SandboxPtr sandbox, Deadline deadline, std::stop_token stop);

// Also for a sandbox whose guest has never run.
wire::SetupState setup_state(const Sandbox& sandbox);

}  // namespace paddock
