#pragma once

#include <functional>
#include <memory>

#include "base/task.h"

namespace paddock {

// Threads for work that blocks. With one thread, work runs in the order it was given.
class Workers {
 public:
  explicit Workers(std::size_t threads);
  ~Workers();

  // The calling task waits, so `work` may refer to its variables.
  template <std::invocable Work>
  Task<std::invoke_result_t<Work>> run(Work work) {
    std::invoke_result_t<Work> result;
    co_await run_plain([&] { result = work(); });
    co_return result;
  }

 private:
  Task<> run_plain(std::function<void()> work);

  struct Pool;
  std::unique_ptr<Pool> pool_;
};

}  // namespace paddock
