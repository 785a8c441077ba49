#pragma once

#include "api/timeline.h"
#include "sandboxes/sandboxes.h"
#include "store/batch.h"

namespace paddock {

// Measures the running sandboxes, and stores what they use. That also finds the limits which they
// hit while nobody calls.
class Sampler {
 public:
  // With a retention of zero, nothing is stored.
  Sampler(Store& store, Batch& batch, Sandboxes& sandboxes, Milliseconds retention)
      : store_(store), batch_(batch), sandboxes_(sandboxes), retention_(retention) {}

  // For ever.
  Task<> run();

  Task<Result<api::GetSamples::Reply>> read(std::string sandbox_id, std::int64_t seconds);

 private:
  Task<> take_sample(SandboxPtr sandbox, Clock::duration interval);
  Task<> sweep();

  Store& store_;
  Batch& batch_;
  Sandboxes& sandboxes_;
  Milliseconds retention_;
};

}  // namespace paddock
