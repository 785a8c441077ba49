#pragma once

#include <deque>

#include "api/operation.h"
#include "api/picture.h"
#include "base/loop.h"
#include "os/process.h"

namespace paddock {

// A call, as a person who watches sees it.
struct WatchedCall {
  std::string id;
  std::int64_t revision = 0;  // The feed's, when this last changed.
  Caller caller;
  std::string operation;
  std::string sandbox;
  std::string gist;     // Its main argument, on one line.
  std::string outcome;  // As the audit words it. Empty while it runs.
  std::int64_t started_unix_ms = unix_ms();
  std::int64_t duration_ms = 0;
  json::object arguments;
  json::object result;
  std::vector<Picture> images;
  std::size_t bytes = 0;

  // While it runs: where its output can be read.
  std::weak_ptr<wire::Mux> guest;
  std::string job;

  void runs(const std::shared_ptr<wire::Mux>& link, const std::string& job_or_cell) {
    guest = link;
    job = job_or_cell;
  }
};

// Each workspace's latest calls, in memory. A call only writes here and a viewer only reads, at its
// own pace, so no viewer can hold a call up.
class Activity {
 public:
  using CallPtr = std::shared_ptr<WatchedCall>;
  static constexpr std::size_t max_calls = 500;

  CallPtr begin(const Caller& caller, const Operation& operation, const json::value& arguments);
  void end(const CallPtr& call, const Operation& operation, std::string outcome,
           const Result<json::value>& result);

  // Those of the caller's that changed after that revision. Waits for one until the deadline.
  Task<std::vector<CallPtr>> since(Caller caller, std::int64_t revision, Deadline deadline);
  [[nodiscard]] Result<CallPtr> find(const Caller& caller, std::string_view id);

 private:
  struct Feed {
    std::deque<CallPtr> calls;
    AsyncCondition changed;
  };

  void publish(WatchedCall& call);

  std::map<std::string, Feed> feeds_;
  // From the clock, so that a viewer's cursor still works after a restart.
  std::int64_t revision_ = unix_ms() * 1000;
};

}  // namespace paddock
