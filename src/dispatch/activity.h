#pragma once

#include <deque>

#include "api/operation.h"
#include "api/picture.h"
#include "base/loop.h"
#include "os/process.h"

namespace paddock {

// A call, as a person who watches sees it.
struct WatchedCall {
  std::int64_t number = 0;    // Its place among all calls and events.
  std::int64_t revision = 0;  // The feed's, when this last changed.
  Caller caller;
  std::string operation;
  std::string sandbox;
  std::string sandbox_id;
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
  std::stop_source stop{std::nostopstate};
  std::string stopped_by;  // The person who has cancelled it.

  void runs(const std::shared_ptr<wire::Mux>& link, const std::string& job_or_cell) {
    guest = link;
    job = job_or_cell;
  }
};

// What an administrator's key has reached, a lesser key of theirs may not.
bool may_see(const Caller& viewer, const WatchedCall& call);

// Each workspace's latest calls, in memory. A call only writes here and a viewer only reads, at its
// own pace, so no viewer can hold a call up.
class Activity {
 public:
  using CallPtr = std::shared_ptr<WatchedCall>;
  static constexpr std::size_t max_calls = 500;

  CallPtr begin(const Caller& caller, const Operation& operation, const json::value& arguments);
  void end(const CallPtr& call, const Operation& operation, std::string outcome,
           const Result<json::value>& result);

  // Is told of a call when it begins, and when it ends.
  std::function<void(const CallPtr&)> on_change;

  // Numbers and revisions come from one counter, which never goes back.
  std::int64_t next_number() { return ++revision_; }
  void count_from(std::int64_t number) { revision_ = std::max(revision_, number); }
  [[nodiscard]] std::int64_t revision() const { return revision_; }

  // Those of the caller's that changed after that revision. Waits for one until the deadline.
  Task<std::vector<CallPtr>> since(Caller caller, std::int64_t revision, Deadline deadline);
  // Null unless it is among the latest, and the caller may see it.
  [[nodiscard]] CallPtr find(const Caller& caller, std::int64_t number);

 private:
  struct Feed {
    std::deque<CallPtr> calls;
    AsyncCondition changed;
  };

  void publish(const CallPtr& call);

  std::map<std::string, Feed> feeds_;
  // From the clock, so that a viewer's cursor still works after a restart.
  std::int64_t revision_ = unix_ms() * 1000;
};

}  // namespace paddock
