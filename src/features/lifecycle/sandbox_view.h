#pragma once

#include "api/operation.h"
#include "base/codecs.h"
#include "dispatch/call.h"
#include "sandboxes/creation.h"

namespace paddock {

SandboxView sandbox_view(const Sandboxes& sandboxes, const Sandbox& sandbox, const Call& call);
// For one that has just started.
SandboxView view_with_memory(const Sandboxes& sandboxes, const Sandbox& sandbox, const Call& call);
void add_commands(SandboxView& view);

std::optional<HoldView> hold_view(const SandboxRecord& record);
std::string describe_limits(const Limits& limits, const HostCapabilities& capabilities);

}  // namespace paddock
