#include "sandboxes/instance_collector.h"

#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "base/undo.h"

namespace paddock {

Task<Result<std::string>> InstanceCollector::claim(std::string host_key) {
  const InstanceId instance = new_id("m");
  pin(instance);
  if (auto saved = co_await store_.change({listing_instance(instance, host_key)}); !saved) {
    pinned_.erase(instance);
    co_return saved.error();
  }
  co_return instance;
}

Task<> InstanceCollector::unpin(InstanceId instance) {
  pinned_.erase(pinned_.find(instance));
  if (auto collected = co_await collect(instance); !collected) {
    log("cannot clear away {}: {}", instance, collected.error().text());
  }
}

Task<Result<>> InstanceCollector::collect(InstanceId instance) {
  while (collecting_.contains(instance)) co_await collected_.wait();
  const Need need = pinned_.contains(instance) ? Need::everything : registry_.need_of(instance);
  if (need == Need::everything) co_return Result<>();

  collecting_.insert(instance);
  const Undo done([&] {
    collecting_.erase(instance);
    collected_.notify();
  });
  auto collected = co_await collect_on_host(instance, need);
  if (!collected) uncollected_.insert(instance);
  co_return collected;
}

Task<Result<>> InstanceCollector::collect_on_host(InstanceId instance, Need need) {
  const Store::Statement select{"SELECT host FROM machines WHERE id = ?", {instance}};
  const auto rows = co_await store_.query(select);
  if (!rows) co_return rows.error();
  if (rows->empty() || !hosts_.online(rows->at(0).at(0))) co_return Result<>();
  const std::string host_key = rows->at(0).at(0);
  Host& host = hosts_.at(host_key);
  if (need == Need::files) co_return co_await host.stop({.instance = instance, .memory = false});
  auto gone = co_await host.destroy(instance);
  if (gone) destroyed_[host_key].insert(instance);
  co_return gone;
}

Task<> InstanceCollector::forget_destroyed(std::string host_key) {
  auto entry = destroyed_.extract(host_key);
  if (!entry) co_return;
  // If any of this fails, the host's next sweep destroys them once more.
  const auto listed = co_await hosts_.at(host_key).list();
  if (!listed) co_return;
  for (const auto& instance : *listed) entry.mapped().erase(instance.instance);
  std::vector<Store::Statement> statements;
  for (const auto& instance : entry.mapped())
    statements.push_back({"DELETE FROM machines WHERE id = ?", {instance}});
  std::ignore = co_await store_.change(std::move(statements));
}

Task<> InstanceCollector::tidy() {
  const auto retry = [](InstanceCollector& self, InstanceId instance) -> Task<> {
    std::ignore = co_await self.collect(std::move(instance));
  };
  while (true) {
    co_await sleep_for(15s);
    // Side by side, so that a host which does not answer holds up no other.
    for (const auto& instance : std::exchange(uncollected_, {})) spawn(retry(*this, instance));
    for (const auto host_key : keys_of(destroyed_)) spawn(forget_destroyed(std::string(host_key)));
  }
}

Task<> InstanceCollector::release(std::vector<std::pair<std::string, Need>> before) {
  for (const auto& [instance, need] : before) {
    // If that fails, it is tried again.
    if (registry_.need_of(instance) < need) std::ignore = co_await collect(instance);
  }
}

Task<Result<std::set<std::string>>> InstanceCollector::sweep(std::string host_key) {
  const Store::Statement select{"SELECT id FROM machines WHERE host = ?", {host_key}};
  const auto rows = co_await store_.query(select);
  if (!rows) co_return rows.error();
  std::set<std::string> listed;
  for (const auto& row : *rows) {
    listed.insert(row[0]);
    if (auto collected = co_await collect(row[0]); !collected) {
      log("cannot clear away {}: {}", row[0], collected.error().text());
    }
  }
  co_await forget_destroyed(std::move(host_key));
  co_return listed;
}

Task<Result<std::string>> InstancePins::claim(std::string host_key) {
  auto instance = co_await collector_.claim(std::move(host_key));
  if (instance) held_.push_back(*instance);
  co_return instance;
}

std::string InstancePins::hold(const InstanceId& instance) {
  if (!instance.empty()) collector_.pin(held_.emplace_back(instance));
  return instance;
}

Task<> InstancePins::release() {
  for (const auto& instance : std::exchange(held_, {})) co_await collector_.unpin(instance);
}

}  // namespace paddock
