#pragma once

#include "api/quota.h"
#include "api/stored_item.h"
#include "sandboxes/events.h"
#include "sandboxes/sandbox.h"

namespace paddock {

struct Call;

enum class Arrival : std::uint8_t { created, woken };

// How a feature hears of sandboxes, and has its say. It overrides what it needs, and is added to
// the `Registry` before that is loaded.
class LifecycleHooks {
 public:
  LifecycleHooks() = default;
  LifecycleHooks(const LifecycleHooks&) = delete;
  LifecycleHooks& operator=(const LifecycleHooks&) = delete;
  virtual ~LifecycleHooks() = default;

  // Whether these new sandboxes of one person may be made, or this one may wake.
  [[nodiscard]] virtual Result<> admit(std::span<const SandboxRecord> /*records*/,
                                       Arrival /*arrival*/) const {
    return {};
  }
  // Whether that person may hold that much more of anything else.
  [[nodiscard]] virtual Result<> admit_more(const Caller& /*owner*/,
                                            const Holdings& /*more*/) const {
    return {};
  }
  // Whether a sandbox of that person's may be launched with these variables.
  [[nodiscard]] virtual Result<> admit_variables(const Caller& /*owner*/,
                                                 const StringMap& /*variables*/) const {
    return {};
  }

  // The sandbox is new, or starts after a stop. The record has not been saved yet.
  virtual void on_start(SandboxRecord& /*record*/) {}
  // A fork has none of its parent's feature data, unless it is copied here.
  virtual void on_fork(const SandboxRecord& /*parent*/, SandboxRecord& /*fork*/) {}
  // A deletion is a change too, to the status `deleted`.
  virtual void on_change(const SandboxRecord& /*before*/, const SandboxRecord& /*after*/) {}
  virtual void on_event(const SandboxRecord& /*record*/, const SandboxEvent& /*event*/) {}
  // It is about to be stopped or to expire, and is not locked. Gives a note for whoever asked.
  virtual Task<std::string> before_stop(
      SandboxPtr /*sandbox*/,
      std::stop_token /*stop*/) {  // NOLINT(performance-unnecessary-value-param)
    co_return "";
  }
  // Its guest has reported a new state of its set-up.
  virtual void on_setup_change(const SandboxPtr& /*sandbox*/) {}

  // Tries to make the template that sandboxes like this begin as. See `template_for`.
  virtual Task<> make_template(
      SandboxRecord /*like*/) {  // NOLINT(performance-unnecessary-value-param)
    co_return;
  }

  // What the feature keeps on disk for a workspace, apart from its sandboxes.
  [[nodiscard]] virtual std::vector<StoredItem> stored_in(const std::string& /*workspace*/) const {
    return {};
  }
  virtual void add_to_view(const SandboxRecord& /*record*/, const Call& /*call*/,
                           SandboxView& /*view*/) const {}
};

}  // namespace paddock
