#pragma once

#include <list>
#include <mutex>
#include <stop_token>

#include "base/undo.h"
#include "base/workers.h"
#include "hosts/host.h"

namespace paddock {

// The changes of instances that are under way or queued, so that a destruction can cut them short.
class InstanceChanges {
 public:
  // Runs `work(stop)` on `workers`, unless `instance` is destroyed before its turn. If it copies
  // the instance, `copy` names the result.
  template <class Work>
  Task<std::invoke_result_t<Work, std::stop_token>> run(Workers& workers, InstanceId instance,
                                                        std::string copy, Work work) {
    const auto change = std::make_shared<Change>();
    change->instance = std::move(instance);
    change->copy = std::move(copy);
    const auto place = changes_.insert(changes_.end(), change);
    const Undo forget([&] { changes_.erase(place); });
    co_return co_await workers.run([&]() -> std::invoke_result_t<Work, std::stop_token> {
      const std::scoped_lock lock(change->running);
      if (change->stop.stop_requested()) return call_cancelled();
      return work(change->stop.get_token());
    });
  }

  // Stops every change of the instance, and runs `destroy` on `workers` once they have ended.
  Task<Result<>> destroy(Workers& workers, InstanceId instance, std::function<Result<>()> destroy);

 private:
  struct Change {
    InstanceId instance;
    std::string copy;
    std::stop_source stop;
    std::timed_mutex running;
  };

  std::list<std::shared_ptr<Change>> changes_;
};

}  // namespace paddock
