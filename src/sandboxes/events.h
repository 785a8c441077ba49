#pragma once

// What happens in the life of a sandbox, for those who keep a record of it or tell others.

#include <span>

#include "base/enums.h"
#include "sandboxes/sandbox.h"

namespace paddock {

class LifecycleHooks;

enum class EventType : std::uint8_t {
  created,
  ready,
  failed,
  slept,
  woke,
  stopped,
  expiring,
  deleted,
  limit_hit,
  forked,
  checkpointed,
  restored,
  connection_blocked,
  stop_hook,
};

constexpr auto enum_names(EventType /*value*/) {
  return std::to_array<std::string_view>(
      {"created", "ready", "failed", "slept", "woke", "stopped", "expiring", "deleted", "limit_hit",
       "forked", "checkpointed", "restored", "connection_blocked", "stop_hook"});
}

struct SandboxEvent {
  EventType type = EventType::created;
  std::string detail;  // In words. It never holds a secret.

  bool operator==(const SandboxEvent&) const = default;
};

using EventListeners = std::span<LifecycleHooks* const>;

// Those that a change of a record stands for. Pure.
std::vector<SandboxEvent> events_between(const SandboxRecord& before, const SandboxRecord& after);

// Nobody hears of the gateway's own sandboxes.
void announce(EventListeners listeners, const SandboxRecord& record, const SandboxEvent& event);

// For what a sandbox's programs can cause at will. In one minute an event is announced only once,
// and at most 30 of its type.
void announce_rarely(EventListeners listeners, Sandbox& sandbox, const SandboxEvent& event);

// That its first set-up has failed or is complete, if that is so and has not been said.
void announce_readiness(EventListeners listeners, Sandbox& sandbox);

}  // namespace paddock
