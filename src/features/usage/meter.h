#pragma once

#include "api/usage.h"
#include "base/codecs.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// Counts a sandbox's CPUs for as long as it runs on a metered host. With each sum it stores the
// moment up to which it has counted, so that after a crash it goes on from exactly there.
class Meter : public LifecycleHooks {
 public:
  // `rate` is the cost of one CPU for an hour.
  Meter(Store& store, Sandboxes& sandboxes, double rate)
      : store_(store), sandboxes_(sandboxes), rate_(rate) {}

  // Once the sandboxes are recovered.
  Task<Result<>> load();
  // For ever: saves, and stops the sandboxes that have reached their caps.
  Task<> run();
  [[nodiscard]] Result<> admit(std::span<const SandboxRecord> records,
                               Arrival /*arrival*/) const override {
    return check_cap(records.front());
  }
  void on_change(const SandboxRecord& /*before*/, const SandboxRecord& after) override {
    observe(after);
  }
  Task<Result<>> save();

  [[nodiscard]] Result<> expect_rate() const;
  // The dearest thousand. Only an administrator sees other people's.
  Task<Result<std::vector<UsageRow>>> usage(Caller caller, UsageQuery query);

 private:
  struct UsageCounter {
    std::vector<Store::Value> labels;
    std::optional<std::int64_t> running_since;
    std::int64_t counted_until = 0;
    std::int64_t cpu_millis = 0;
    double unsaved_cpu_ms = 0;
    double cost = 0;
    bool closed = false;
    bool stopping = false;
  };

  [[nodiscard]] Result<> check_cap(const SandboxRecord& record) const;
  void observe(const SandboxRecord& record);
  void count(UsageCounter& counter) const;
  Task<> stop(SandboxPtr sandbox);

  Store& store_;
  Sandboxes& sandboxes_;
  double rate_;
  std::map<std::string, UsageCounter> counters_;
};

}  // namespace paddock
