#include "hosts/local/changes.h"

#include <vector>

namespace paddock {

Task<Result<>> InstanceChanges::destroy(Workers& workers, InstanceId instance,
                                        std::function<Result<>()> destroy) {
  std::vector<std::shared_ptr<Change>> affected;
  for (const auto& change : changes_) {
    // A copy is not cut short for the sake of its result, since that could harm the original.
    if (change->instance == instance) change->stop.request_stop();
    if (change->instance == instance || change->copy == instance) affected.push_back(change);
  }
  co_return co_await workers.run([&]() -> Result<> {
    for (const auto& change : affected) {
      if (!std::unique_lock(change->running, std::chrono::system_clock::now() + 1min))
        return Error{Code::unavailable, "the sandbox's last change does not end", "Try again."};
    }
    return destroy();
  });
}

}  // namespace paddock
