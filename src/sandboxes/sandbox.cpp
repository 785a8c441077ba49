#include "sandboxes/sandbox.h"

namespace paddock {

Task<Result<SandboxLock>> SandboxLock::acquire(SandboxPtr sandbox, std::stop_token stop) {
  auto permit = co_await sandbox->mutex_.acquire(after(10min), stop);
  if (stop.stop_requested()) co_return call_cancelled();
  if (permit) co_return SandboxLock(std::move(sandbox), std::move(permit));
  co_return Error{Code::unavailable,
                  sandbox->record().name + " has been busy being saved or started for ten minutes",
                  "Try again, or delete it."};
}

Task<std::optional<SandboxLock>> SandboxLock::acquire_before(SandboxPtr sandbox,
                                                             Deadline deadline) {
  auto permit = co_await sandbox->mutex_.acquire(deadline, {});
  if (!permit) co_return std::nullopt;
  co_return SandboxLock(std::move(sandbox), std::move(permit));
}

Task<SandboxLock> SandboxLock::acquire_eventually(SandboxPtr sandbox) {
  auto permit = co_await sandbox->mutex_.acquire();
  co_return SandboxLock(std::move(sandbox), std::move(permit));
}

void SandboxLock::release() {
  permit_.reset();
  sandbox_.reset();
}

}  // namespace paddock
