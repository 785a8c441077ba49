#include "sandboxes/registry.h"

#include <fmt/core.h>

#include <algorithm>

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
          {record.id, record.workspace, to_text(encode(record))}};
}

Store::Statement listing_machine(const std::string& machine, const std::string& host_key) {
  return {"INSERT OR IGNORE INTO machines (id, host) VALUES (?, ?)", {machine, host_key}};
}

std::string list_position(const SandboxRecord& record) {
  return fmt::format("{:016}.{:02}.{}", record.created_unix_ms, record.name.size(), record.name);
}

Task<Result<>> Registry::load() {
  const auto rows = co_await store_.query({"SELECT id, record FROM sandboxes"});
  if (!rows) co_return rows.error();
  for (const auto& row : *rows) {
    auto record = decode_text<SandboxRecord>(row[1]);
    if (!record) co_return record.error().during("reading the record of " + row[0]);
    remember(std::move(*record));
  }
  co_return Result<>();
}

SandboxPtr Registry::remember(SandboxRecord record) {
  auto sandbox = std::make_shared<Sandbox>();
  sandbox->record = std::move(record);
  sandbox->setup = sandbox->record.setup;
  if (sandbox->record.status != Status::running)
    sandbox->used_unix_ms = std::max(sandbox->record.used_unix_ms, sandbox->record.created_unix_ms);
  index(sandbox->record, 1);
  by_id_[sandbox->record.id] = sandbox;
  by_name_[{sandbox->record.workspace, sandbox->record.name}] = sandbox;
  return sandbox;
}

void Registry::forget(Sandbox& sandbox) {
  index(sandbox.record, -1);
  sandbox.record.status = Status::deleted;
  oversight.observe(sandbox.record);
  sandbox.changed.notify();
  by_name_.erase({sandbox.record.workspace, sandbox.record.name});
  by_id_.erase(sandbox.record.id);
}

Result<> Registry::begin_wake(Sandbox& sandbox, SandboxRecord& record) const {
  if (record.status == Status::running) return {};
  if (auto admitted = oversight.admit({&record, 1}, false); !admitted) return admitted;
  if (record.status == Status::stopped) oversight.outfit(record);
  record.woke_unix_ms = unix_ms();
  sandbox.waking = true;
  return {};
}

SandboxPtr Registry::with_id(std::string_view id) const {
  const auto found = by_id_.find(id);
  return found == by_id_.end() ? nullptr : found->second;
}

SandboxPtr Registry::with_share(std::string_view label) const {
  const auto found = id_by_share_.find(label);
  return found == id_by_share_.end() ? nullptr : with_id(found->second);
}

void Registry::index(const SandboxRecord& record, int change) {
  for (const auto& share : record.shares) {
    id_by_share_.erase(share.label);
    if (change > 0) id_by_share_[share.label] = record.id;
  }
  for (const auto& need : machines_of(record)) {
    needs_[need] += change;
    if (needs_[need] == 0) needs_.erase(need);
  }
}

Need Registry::need_of(const std::string& machine) const {
  if (needs_.contains({machine, Need::everything})) return Need::everything;
  return needs_.contains({machine, Need::files}) ? Need::files : Need::nothing;
}

Result<SandboxPtr> Registry::find(const Caller& caller, std::string_view reference) const {
  if (const auto found = by_name_.find(Key(caller.workspace, reference));
      found != by_name_.end() && may_use(caller, found->second->record)) {
    return found->second;
  }
  if (const auto found = by_id_.find(reference);
      found != by_id_.end() && may_use(caller, found->second->record)) {
    return found->second;
  }
  Names names;
  for (const auto& sandbox : list(caller)) names.emplace_back(sandbox->record.name);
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
    if (may_use(caller, sandbox->record)) sorted[list_position(sandbox->record)] = sandbox;
  }
  std::vector<SandboxPtr> sandboxes;
  sandboxes.reserve(sorted.size());
  for (auto& entry : sorted) sandboxes.push_back(std::move(entry.second));
  return sandboxes;
}

Task<Result<std::vector<Registry::Added>>> Registry::add(std::vector<SandboxRecord> records) {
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

  if (auto admitted = oversight.admit(records, true); !admitted) co_return admitted.error();
  std::ranges::for_each(records, oversight.outfit);

  std::vector<Added> added;
  std::vector<Store::Statement> statements;
  for (auto& record : records) {
    while (record.name.empty() || taken(record)) record.name = random_name();
    statements.push_back(saving_record(record));
    for (const auto& need : machines_of(record))
      statements.push_back(listing_machine(need.first, record.host_key()));
    const SandboxPtr sandbox = remember(std::move(record));
    added.push_back({sandbox, co_await sandbox->transition.acquire()});
  }
  const auto saved = co_await store_.change(std::move(statements));
  if (saved) co_return added;
  for (const auto& entry : added) {
    if (!entry.sandbox->deleting) forget(*entry.sandbox);
  }
  co_return saved.error();
}

Task<Result<>> Registry::update(std::vector<SandboxRecord> records) {
  std::vector<Store::Statement> statements;
  for (auto& record : records) {
    const auto found = by_id_.find(record.id);
    if (found != by_id_.end()) record.used_unix_ms = found->second->used_unix_ms;
    const bool is_gone = found == by_id_.end() || found->second->deleting;
    const Status status = is_gone ? Status::deleted : found->second->record.status;
    if (!may_become(status, record.status)) {
      co_return Error{
          Code::conflict, fmt::format("{} is {}", record.name, status_name(status)), {}};
    }
    statements.push_back(saving_record(record));
  }
  if (auto saved = co_await store_.change(std::move(statements)); !saved) co_return saved;

  for (auto& record : records) {
    if (!by_id_.contains(record.id)) continue;
    Sandbox& sandbox = *by_id_.at(record.id);
    index(sandbox.record, -1);
    index(sandbox.record = std::move(record), 1);
    oversight.observe(sandbox.record);
    sandbox.changed.notify();
  }
  co_return Result<>();
}

Task<Result<>> Registry::update(SandboxRecord record) {
  return update(std::vector{std::move(record)});
}

Task<Result<>> Registry::erase(SandboxPtr sandbox) {
  while (sandbox->deleting && sandbox->record.status != Status::deleted)
    co_await sandbox->changed.wait();
  if (sandbox->record.status == Status::deleted) co_return Result<>();
  sandbox->deleting = true;
  const Store::Statement remove{"DELETE FROM sandboxes WHERE id = ?", {sandbox->record.id}};
  auto erased = co_await store_.change({remove});
  sandbox->deleting = erased.has_value();
  if (erased) forget(*sandbox);
  sandbox->changed.notify();
  co_return erased;
}

}  // namespace paddock
