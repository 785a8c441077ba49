#include "sandboxes/events.h"

#include "sandboxes/lifecycle_hooks.h"

namespace paddock {
namespace {

struct RecentEvents {
  std::vector<std::pair<SandboxEvent, Deadline>> all;
};

std::optional<SandboxEvent> change_of_status(const SandboxRecord& before,
                                             const SandboxRecord& after) {
  const std::string notice = after.notice == before.notice ? "" : after.notice;
  const bool is_new = before.status == Status::starting;
  switch (after.status) {
    case Status::running:
      return SandboxEvent{is_new ? EventType::created : EventType::woke, notice};
    case Status::sleeping:
      return SandboxEvent{EventType::slept, notice};
    case Status::stopped:
      return SandboxEvent{EventType::stopped, notice};
    case Status::failed:
      return SandboxEvent{EventType::failed, notice};
    case Status::deleted:
      if (is_new) break;
      return SandboxEvent{EventType::deleted, after.expires_unix_ms.value_or(INT64_MAX) <= unix_ms()
                                                  ? "It expired."
                                                  : ""};
    case Status::starting:
      break;
  }
  return std::nullopt;
}

}  // namespace

std::vector<SandboxEvent> events_between(const SandboxRecord& before, const SandboxRecord& after) {
  std::vector<SandboxEvent> events;
  if (before.status != after.status) {
    if (auto event = change_of_status(before, after)) events.push_back(std::move(*event));
  }
  if (after.checkpoints.size() > before.checkpoints.size())
    events.push_back({EventType::checkpointed, after.checkpoints.back().name});
  const auto source =
      std::ranges::find(after.checkpoints, after.restored_from, &Checkpoint::snapshot);
  if (after.instance != before.instance && source != after.checkpoints.end())
    events.push_back({EventType::restored, source->name});
  return events;
}

void announce(EventListeners listeners, const SandboxRecord& record, const SandboxEvent& event) {
  if (record.internal || (record.status == Status::deleted && event.type != EventType::deleted))
    return;
  for (LifecycleHooks* hooks : listeners) hooks->on_event(record, event);
}

void announce_rarely(EventListeners listeners, Sandbox& sandbox, const SandboxEvent& event) {
  constexpr int most_of_a_type = 30;
  auto& recent = sandbox.feature_state<RecentEvents>().all;
  std::erase_if(recent, [now = Clock::now()](const auto& entry) { return entry.second < now; });
  int count = 0;
  for (const auto& entry : recent) {
    if (entry.first == event || (entry.first.type == event.type && ++count == most_of_a_type))
      return;
  }
  recent.emplace_back(event, after(1min));
  announce(listeners, sandbox.record(), event);
}

void announce_readiness(EventListeners listeners, Sandbox& sandbox) {
  if (sandbox.record().status != Status::running || sandbox.setup.under_way() ||
      sandbox.announced_setup == wire::SetupPhase::ready ||
      std::exchange(sandbox.announced_setup, sandbox.setup.phase) == sandbox.setup.phase)
    return;
  announce(listeners, sandbox.record(),
           sandbox.setup.phase == wire::SetupPhase::ready
               ? SandboxEvent{EventType::ready}
               : SandboxEvent{EventType::failed, "Its set-up failed. Its logs say why."});
}

}  // namespace paddock
