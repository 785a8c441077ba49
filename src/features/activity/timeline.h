#pragma once

#include "accounts/keyring.h"
#include "dispatch/activity.h"
#include "dispatch/call.h"
#include "features/secrets/leases.h"
#include "sandboxes/registry.h"
#include "store/batch.h"

namespace paddock {

struct TimelineLimits {
  Milliseconds retention;      // With zero, nothing is stored.
  std::int64_t content_bytes;  // For each workspace's arguments and results.
};

struct TimelineFilter {
  std::string sandbox_id;
  bool calls = true;
  bool events = true;
  std::string query;
  std::int64_t before = INT64_MAX;
  std::int64_t limit = 0;
};

// A call without its content, or an event. An event's type is in `operation`, and its detail in
// `gist`.
struct TimelineRow : WatchedCall {
  bool is_call = true;
};

// Whether the call has the text where `TimelineFilter::query` looks.
bool mentions(const WatchedCall& call, std::string_view query);

// Stores calls and the events of sandboxes. A call only hands over a pointer, and waits for
// nothing. Contents are sealed, since results hold signed URLs.
class Timeline : public LifecycleHooks, public CallHooks {
 public:
  Timeline(Store& store, Batch& batch, const Keyring& keyring, const Registry& registry,
           const Leases& leases, Activity& activity, TimelineLimits limits)
      : store_(store),
        batch_(batch),
        keyring_(keyring),
        registry_(registry),
        leases_(leases),
        activity_(activity),
        limits_(limits) {}

  // Before any sandbox is recovered.
  Task<Result<>> load();
  // For ever: keeps what is stored within the limits.
  Task<> sweep();
  // Returns when all that has happened is in the database.
  Task<> settle();

  Result<> before_call(Call& call, const OperationInfo& operation,
                       std::string_view sandbox) override;
  void on_event(const SandboxRecord& record, const SandboxEvent& event) override;

  // Those that the caller may see, the newest first.
  Task<Result<std::vector<TimelineRow>>> list(Caller caller, TimelineFilter filter);
  // With its content, if that is still kept.
  Task<Result<WatchedCall>> find_call(Caller caller, std::int64_t number);

 private:
  struct Unsaved {
    Activity::CallPtr entry;
    bool is_call = true;
    bool with_content = false;
  };

  void remember(Activity::CallPtr entry, bool is_call);
  Task<> save_soon();
  Task<> save();
  Task<> trim(std::string workspace);
  [[nodiscard]] TimelineRow row_from(const Store::Row& row) const;

  Store& store_;
  Batch& batch_;
  const Keyring& keyring_;
  const Registry& registry_;
  const Leases& leases_;
  Activity& activity_;
  TimelineLimits limits_;
  std::int64_t first_number_ = 0;  // Of this gateway process.
  std::map<std::int64_t, Unsaved> unsaved_;
  std::size_t unsaved_bytes_ = 0;
  Semaphore saving_;
  std::map<std::string, std::int64_t> written_bytes_;  // By workspace, since it was last trimmed.
};

}  // namespace paddock
