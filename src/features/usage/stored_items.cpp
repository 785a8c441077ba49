#include "features/usage/stored_items.h"

#include <fmt/core.h>

#include <algorithm>

namespace paddock {

Task<std::vector<StoredItem>> stored_items(Sandboxes& sandboxes, Caller caller) {
  auto items = sandboxes.registry.stored_in(caller.workspace);
  std::erase_if(items, [&](const StoredItem& item) {
    return caller.scope < Scope::admin && item.person != caller.person;
  });
  for (const auto& sandbox : sandboxes.registry.list(caller)) {
    SandboxRecord record = sandbox->record();
    if (record.status == Status::running && !sandboxes.capabilities_of(record).containers) {
      if (const auto now = co_await sandboxes.statistics(sandbox))
        record.disk_bytes = now->disk_bytes;
    }
    std::ranges::move(stored_by(record), std::back_inserter(items));
  }
  std::ranges::sort(items, [](const StoredItem& a, const StoredItem& b) {
    return std::tie(b.bytes, a.name, a.kind) < std::tie(a.bytes, b.name, b.kind);
  });
  co_return items;
}

Task<> DeletionAdvice::after_failure(const Call& call, Error& error) {
  constexpr std::size_t max_suggestions = 3;
  if (!error.remedy.ends_with(short_of_disk_remedy) &&
      !error.remedy.ends_with(over_disk_limit_remedy))
    co_return;
  Strings largest;
  for (const StoredItem& item : co_await stored_items(sandboxes_, call.caller)) {
    if (item.bytes < mib || largest.size() == max_suggestions) break;
    const bool is_part = item.kind == stored_kind::files || item.kind == stored_kind::memory;
    largest.push_back(fmt::format("the {} {}{} ({})", item.kind, is_part ? "of " : "", item.name,
                                  rough_size(item.bytes)));
  }
  if (largest.empty()) co_return;
  error.remedy += fmt::format(" The largest: {}. `paddock usage` lists more.",
                              join({largest.begin(), largest.end()}, ", "));
}

}  // namespace paddock
