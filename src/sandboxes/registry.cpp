#include "sandboxes/registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "sandboxes/events.h"
#include "sandboxes/profile.h"

namespace paddock {
namespace {

constexpr std::size_t max_sandboxes = 10'000;

bool may_use(const Caller& caller, const SandboxRecord& record) {
  return !record.internal && caller.reaches(record.workspace, record.audience());
}

}  // namespace

Store::Statement saving_record(const SandboxRecord& record) {
  return {"REPLACE INTO sandboxes (id, workspace, record) VALUES (?, ?, ?)",
          {record.id, record.workspace, record_to_text(record)}};
}

Store::Statement listing_instance(const InstanceId& instance, const std::string& host_key) {
  return {"INSERT OR IGNORE INTO machines (id, host) VALUES (?, ?)", {instance, host_key}};
}

std::string list_position(const SandboxRecord& record) {
  return fmt::format("{:016}.{:02}.{}", record.created_unix_ms, record.name.size(), record.name);
}

Task<Result<>> Registry::load() {
  const auto rows = co_await store_.query({"SELECT id, record FROM sandboxes"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    auto record = record_from_text(row[1]);
    if (!record) co_return record.error().during("reading the record of " + row[0]);
    remember(std::move(*record));
  }
  co_return Result<>();
}

SandboxPtr Registry::remember(SandboxRecord record) {
  auto sandbox = std::make_shared<Sandbox>(std::move(record));
  sandbox->setup = sandbox->record().setup;
  if (sandbox->record().status != Status::starting)
    sandbox->announced_setup = wire::SetupPhase::ready;
  if (sandbox->record().status != Status::running)
    sandbox->used_unix_ms =
        std::max(sandbox->record().used_unix_ms, sandbox->record().created_unix_ms);
  index(sandbox->record(), 1);
  by_id_[sandbox->record().id] = sandbox;
  by_name_[{sandbox->record().workspace, sandbox->record().name}] = sandbox;
  return sandbox;
}

void Registry::forget(Sandbox& sandbox) {
  SandboxRecord record = sandbox.record();
  record.status = Status::deleted;
  replace(sandbox, std::move(record));
  index(sandbox.record(), -1);
  by_name_.erase({sandbox.record().workspace, sandbox.record().name});
  by_id_.erase(sandbox.record().id);
}

void Registry::replace(Sandbox& sandbox, SandboxRecord record) {
  const SandboxRecord before = std::exchange(sandbox.record_, std::move(record));
  index(before, -1);
  index(sandbox.record(), 1);
  for (LifecycleHooks* hooks : hooks_) hooks->on_change(before, sandbox.record());
  for (SandboxEvent& event : events_between(before, sandbox.record())) {
    const SandboxPtr parent = event.type == EventType::created ? with_id(before.parent) : nullptr;
    if (parent) {
      announce(hooks_, parent->record(), {EventType::forked, before.name});
      event.detail = "It is a fork of " + parent->record().name + ".";
    }
    announce(hooks_, sandbox.record(), event);
  }
  announce_readiness(hooks_, sandbox);
  sandbox.changed.notify();
}

Result<> Registry::admit(std::span<const SandboxRecord> records, Arrival arrival) const {
  for (const LifecycleHooks* hooks : hooks_) RETURN_IF_ERROR(hooks->admit(records, arrival));
  return {};
}

Result<> Registry::admit_more(const Caller& owner, const Holdings& more) const {
  for (const LifecycleHooks* hooks : hooks_) RETURN_IF_ERROR(hooks->admit_more(owner, more));
  return {};
}

std::vector<StoredItem> Registry::stored_in(const std::string& workspace) const {
  std::vector<StoredItem> items;
  for (const LifecycleHooks* hooks : hooks_)
    std::ranges::move(hooks->stored_in(workspace), std::back_inserter(items));
  return items;
}

Task<std::string> Registry::before_stop(SandboxPtr sandbox, std::stop_token stop) const {
  std::string notes;
  for (LifecycleHooks* hooks : hooks_) notes += co_await hooks->before_stop(sandbox, stop);
  co_return notes;
}

Result<> Registry::begin_wake(Sandbox& sandbox, SandboxRecord& record) const {
  if (record.status == Status::running) return {};
  RETURN_IF_ERROR(admit({&record, 1}, Arrival::woken));
  if (record.status == Status::stopped) {
    for (LifecycleHooks* hooks : hooks_) hooks->on_start(record);
  }
  record.woke_unix_ms = unix_ms();
  sandbox.waking = true;
  return {};
}

SandboxPtr Registry::with_id(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

void Registry::index(const SandboxRecord& record, int change) {
  for (const auto& need : instances_of(record)) {
    needs_[need] += change;
    if (needs_[need] == 0) needs_.erase(need);
  }
}

Need Registry::need_of(const InstanceId& instance) const {
  if (needs_.contains({instance, Need::everything})) return Need::everything;
  return needs_.contains({instance, Need::files}) ? Need::files : Need::nothing;
}

Result<SandboxPtr> Registry::find(const Caller& caller, std::string_view reference) const {
  if (const auto found = by_name_.find(Key(caller.workspace, reference));
      found != by_name_.end() && may_use(caller, found->second->record())) {
    return found->second;
  }
  if (const auto found = by_id_.find(reference);
      found != by_id_.end() && may_use(caller, found->second->record())) {
    return found->second;
  }
  Names names;
  for (const auto& sandbox : list(caller)) names.emplace_back(sandbox->record().name);
  return Error{Code::not_found, "there is no sandbox " + quote(reference),
               names.empty() ? "Create one first." : suggest(reference, names)};
}

std::vector<SandboxPtr> Registry::all() const {
  std::vector<SandboxPtr> sandboxes;
  sandboxes.reserve(by_id_.size());
  for (const auto& entry : by_id_) sandboxes.push_back(entry.second);
  return sandboxes;
}

std::vector<SandboxPtr> Registry::list(const Caller& caller) const {
  std::map<std::string, SandboxPtr> sorted;
  for (const auto& [key, sandbox] : by_name_) {
    if (may_use(caller, sandbox->record())) sorted[list_position(sandbox->record())] = sandbox;
  }
  std::vector<SandboxPtr> sandboxes;
  sandboxes.reserve(sorted.size());
  for (auto& entry : sorted) sandboxes.push_back(std::move(entry.second));
  return sandboxes;
}

Task<Result<std::vector<SandboxLock>>> Registry::add(std::vector<SandboxRecord> records) {
  if (by_id_.size() + records.size() > max_sandboxes) {
    co_return Error{Code::exhausted,
                    fmt::format("a gateway holds at most {} sandboxes", max_sandboxes),
                    "Delete some."};
  }
  const auto taken = [&](const SandboxRecord& record) {
    return by_name_.contains({record.workspace, record.name});
  };
  if (const auto clash = std::ranges::find_if(records, taken); clash != records.end()) {
    co_return Error{Code::conflict, "a sandbox named " + quote(clash->name) + " already exists",
                    "Choose another name, or use or delete that one if it is yours."};
  }

  CO_RETURN_IF_ERROR(admit(records, Arrival::created));
  for (auto& record : records) {
    for (LifecycleHooks* hooks : hooks_) hooks->on_start(record);
  }

  std::vector<SandboxLock> added;
  std::vector<Store::Statement> statements;
  for (auto& record : records) {
    while (record.name.empty() || taken(record)) record.name = random_name();
    statements.push_back(saving_record(record));
    for (const auto& need : instances_of(record))
      statements.push_back(listing_instance(need.first, record.host_key()));
    added.push_back(co_await SandboxLock::acquire_eventually(remember(std::move(record))));
  }
  const auto saved = co_await store_.change(std::move(statements));
  if (saved) co_return added;
  for (const auto& lock : added) {
    if (!lock.sandbox()->deleting) forget(*lock.sandbox());
  }
  co_return saved.error();
}

Task<Result<>> Registry::update(std::vector<Update> updates) {
  std::vector<Store::Statement> statements;
  for (auto& [lock, record] : updates) {
    const Sandbox& sandbox = *lock.sandbox();
    record.used_unix_ms = sandbox.used_unix_ms;
    const Status status = sandbox.deleting ? Status::deleted : sandbox.record().status;
    if (!may_become(status, record.status)) {
      co_return Error{Code::conflict, fmt::format("{} is {}", record.name, name_of(status)), {}};
    }
    statements.push_back(saving_record(record));
  }
  CO_RETURN_IF_ERROR(co_await store_.change(std::move(statements)));
  for (auto& [lock, record] : updates) update_in_memory(lock, std::move(record));
  co_return Result<>();
}

Task<Result<>> Registry::update(const SandboxLock& lock, SandboxRecord record) {
  std::vector<Update> updates;
  updates.push_back({lock, std::move(record)});
  return update(std::move(updates));
}

void Registry::update_in_memory(const SandboxLock& lock, SandboxRecord record) {
  if (lock.record().status != Status::deleted) replace(*lock.sandbox(), std::move(record));
}

Task<Result<>> Registry::erase(SandboxPtr sandbox) {
  while (sandbox->deleting && sandbox->record().status != Status::deleted)
    co_await sandbox->changed.wait();
  if (sandbox->record().status == Status::deleted) co_return Result<>();
  sandbox->deleting = true;
  const Store::Statement remove{"DELETE FROM sandboxes WHERE id = ?", {sandbox->record().id}};
  auto erased = co_await store_.change({remove});
  sandbox->deleting = erased.has_value();
  if (erased) forget(*sandbox);
  sandbox->changed.notify();
  co_return erased;
}

}  // namespace paddock
