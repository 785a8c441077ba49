#include "sandboxes/inventory.h"

#include "base/ids.h"
#include "base/log.h"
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
  const Store::Statement select{"SELECT host FROM machines WHERE id = ?", {machine}};
  const auto rows = co_await store_.query(select);
  if (!rows) co_return rows.error();
  if (rows->empty() || !hosts_.online(rows->at(0).at(0))) co_return Result<>();
  Host& host = hosts_.at(rows->at(0).at(0));
  if (need == Need::files) co_return co_await host.stop({.machine = machine, .memory = false});
  if (auto gone = co_await host.destroy(machine); !gone) co_return gone;
  co_return co_await store_.change({{"DELETE FROM machines WHERE id = ?", {machine}}});
}

Task<> Inventory::release(std::vector<std::pair<std::string, Need>> before) {
  for (const auto& [machine, need] : before) {
    // If that fails, the next start-up does it.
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
  co_return listed;
}

}  // namespace paddock
