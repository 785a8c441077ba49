#include "sandboxes/sandbox.h"

namespace paddock {

Task<Result<Semaphore::Turn>> take_turn(SandboxPtr sandbox, std::stop_token stop) {
  auto turn = co_await sandbox->transition.acquire(after(10min), stop);
  if (stop.stop_requested()) co_return call_cancelled();
  if (turn) co_return turn;
  co_return Error{Code::unavailable,
                  sandbox->record.name + " has been busy being saved or started for ten minutes",
                  "Try again, or delete it."};
}

}  // namespace paddock
