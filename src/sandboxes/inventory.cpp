#include "sandboxes/inventory.h"

#include "base/ids.h"
#include "base/log.h"
#include "base/text.h"
#include "base/undo.h"

namespace paddock {

Task<Result<std::string>> Inventory::claim(std::string host_key) {
  const std::string machine = new_id("m");
  pin(machine);
  if (auto saved = co_await store_.change({listing_machine(machine, host_key)}); !saved) {
    pinned_.erase(machine);
    co_return saved.error();
  }
  co_return machine;
}

Task<> Inventory::unpin(std::string machine) {
  pinned_.erase(pinned_.find(machine));
  if (auto settled = co_await settle(machine); !settled) {
    log("cannot clear away {}: {}", machine, settled.error().text());
  }
}

Task<Result<>> Inventory::settle(std::string machine) {
  while (settling_.contains(machine)) co_await settled_.wait();
  const Need need = pinned_.contains(machine) ? Need::everything : registry_.need_of(machine);
  if (need == Need::everything) co_return Result<>();

  settling_.insert(machine);
  const Undo done([&] {
    settling_.erase(machine);
    settled_.notify();
  });
  auto settled = co_await settle_on_host(machine, need);
  if (!settled) unsettled_.insert(machine);
  co_return settled;
}

Task<Result<>> Inventory::settle_on_host(std::string machine, Need need) {
  const Store::Statement select{"SELECT host FROM machines WHERE id = ?", {machine}};
  const auto rows = co_await store_.query(select);
  if (!rows) co_return rows.error();
  if (rows->empty() || !hosts_.online(rows->at(0).at(0))) co_return Result<>();
  const std::string host_key = rows->at(0).at(0);
  Host& host = hosts_.at(host_key);
  if (need == Need::files) co_return co_await host.stop({.machine = machine, .memory = false});
  auto gone = co_await host.destroy(machine);
  if (gone) destroyed_[host_key].insert(machine);
  co_return gone;
}

Task<> Inventory::forget_destroyed(std::string host_key) {
  auto entry = destroyed_.extract(host_key);
  if (!entry) co_return;
  // If any of this fails, the host's next sweep destroys them once more.
  const auto listed = co_await hosts_.at(host_key).list();
  if (!listed) co_return;
  for (const auto& machine : *listed) entry.mapped().erase(machine.machine);
  std::vector<Store::Statement> statements;
  for (const auto& machine : entry.mapped())
    statements.push_back({"DELETE FROM machines WHERE id = ?", {machine}});
  std::ignore = co_await store_.change(std::move(statements));
}

Task<> Inventory::tidy() {
  const auto retry = [](Inventory& self, std::string machine) -> Task<> {
    std::ignore = co_await self.settle(std::move(machine));
  };
  while (true) {
    co_await sleep_for(15s);
    // Side by side, so that a host which does not answer holds up no other.
    for (const auto& machine : std::exchange(unsettled_, {})) spawn(retry(*this, machine));
    for (const auto host_key : keys_of(destroyed_)) spawn(forget_destroyed(std::string(host_key)));
  }
}

Task<> Inventory::release(std::vector<std::pair<std::string, Need>> before) {
  for (const auto& [machine, need] : before) {
    // If that fails, it is tried again.
    if (registry_.need_of(machine) < need) std::ignore = co_await settle(machine);
  }
}

Task<Result<std::set<std::string>>> Inventory::sweep(std::string host_key) {
  const Store::Statement select{"SELECT id FROM machines WHERE host = ?", {host_key}};
  const auto rows = co_await store_.query(select);
  if (!rows) co_return rows.error();
  std::set<std::string> listed;
  for (const auto& row : *rows) {
    listed.insert(row[0]);
    if (auto settled = co_await settle(row[0]); !settled) {
      log("cannot clear away {}: {}", row[0], settled.error().text());
    }
  }
  co_await forget_destroyed(std::move(host_key));
  co_return listed;
}

Task<Result<std::string>> Pins::claim(std::string host_key) {
  auto machine = co_await inventory_.claim(std::move(host_key));
  if (machine) held_.push_back(*machine);
  co_return machine;
}

std::string Pins::hold(const std::string& machine) {
  if (!machine.empty()) inventory_.pin(held_.emplace_back(machine));
  return machine;
}

Task<> Pins::release() {
  for (const auto& machine : std::exchange(held_, {})) co_await inventory_.unpin(machine);
}

}  // namespace paddock
