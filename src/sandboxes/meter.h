#pragma once

#include "base/codecs.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

struct UsageRow {
  std::string key;
  std::string repo;
  double cpu_seconds = 0;
  double cost = 0;

  static void describe(Fields<UsageRow>& fields);
};

struct UsageQuery {
  std::string by = "sandbox";
  std::string since;  // Days in UTC, both included.
  std::string until;
};

// Counts a sandbox's CPUs for as long as it runs on the local host. With each sum it stores the
// moment up to which it has counted, so that after a crash it goes on from exactly there.
class Meter {
 public:
  // `rate` is the cost of one CPU for an hour.
  Meter(Store& store, Sandboxes& sandboxes, double rate)
      : store_(store), sandboxes_(sandboxes), rate_(rate) {}

  // Once the sandboxes are recovered.
  Task<Result<>> load();
  // For ever: saves, and stops the sandboxes that have reached their caps.
  Task<> run();
  // After each change of a record.
  void observe(const SandboxRecord& record);
  Task<Result<>> save();

  [[nodiscard]] Result<> check_cap(const SandboxRecord& record) const;
  [[nodiscard]] Result<> expect_rate() const;
  // The dearest thousand. Only an administrator sees other people's.
  Task<Result<std::vector<UsageRow>>> usage(Caller caller, UsageQuery query);

 private:
  struct Tab {
    std::vector<Store::Value> labels;
    std::optional<std::int64_t> running_since;
    std::int64_t counted_until = 0;
    std::int64_t cpu_millis = 0;
    double unsaved_cpu_ms = 0;
    double cost = 0;
    bool closed = false;
    bool stopping = false;
  };

  void count(Tab& tab) const;
  Task<> stop(SandboxPtr sandbox);

  Store& store_;
  Sandboxes& sandboxes_;
  double rate_;
  std::map<std::string, Tab> tabs_;
};

}  // namespace paddock
