#include "sandboxes/registry.h"

#include <fmt/core.h>

#include <algorithm>

#include "sandboxes/profile.h"

namespace paddock {
namespace {

constexpr std::size_t max_sandboxes = 10'000;

Store::Statement replacing(const SandboxRecord& record) {
  return {"REPLACE INTO sandboxes (id, workspace, record) VALUES (?, ?, ?)",
          {record.id, record.workspace, to_text(encode(record))}};
}

}  // namespace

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
  by_id_[sandbox->record.id] = sandbox;
  by_name_[{sandbox->record.workspace, sandbox->record.name}] = sandbox;
  return sandbox;
}

void Registry::forget(const Sandbox& sandbox) {
  if (by_id_.erase(sandbox.record.id) > 0) {
    by_name_.erase({sandbox.record.workspace, sandbox.record.name});
  }
}

Result<SandboxPtr> Registry::find(const Caller& caller, std::string_view reference) const {
  if (const auto found = by_name_.find(Key(caller.workspace, reference)); found != by_name_.end()) {
    return found->second;
  }
  if (const auto found = by_id_.find(reference);
      found != by_id_.end() && found->second->record.workspace == caller.workspace) {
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
  auto sandboxes = all();
  std::erase_if(sandboxes, [&](const SandboxPtr& sandbox) {
    return sandbox->record.workspace != caller.workspace ||
           sandbox->record.status == Status::deleted;
  });
  std::ranges::sort(sandboxes, {}, [](const SandboxPtr& sandbox) {
    return std::tie(sandbox->record.created_unix_ms, sandbox->record.name);
  });
  return sandboxes;
}

Task<Result<SandboxPtr>> Registry::add(SandboxRecord record) {
  if (by_id_.size() >= max_sandboxes) {
    co_return Error{Code::exhausted, fmt::format("this gateway has {} sandboxes", max_sandboxes),
                    "Delete some."};
  }
  const auto taken = [&] { return by_name_.contains({record.workspace, record.name}); };
  if (taken()) {
    co_return Error{Code::conflict, "a sandbox named " + quote(record.name) + " already exists",
                    "Use that one, delete it, or choose another name."};
  }
  while (record.name.empty() || taken()) record.name = random_name();

  const SandboxPtr sandbox = remember(std::move(record));
  const auto turn = co_await sandbox->transition.acquire();
  if (auto saved = co_await store_.change({replacing(sandbox->record)}); !saved) {
    forget(*sandbox);
    sandbox->record.status = Status::deleted;
    sandbox->changed.notify();
    co_return saved.error();
  }
  co_return sandbox;
}

Task<Result<>> Registry::update(SandboxPtr sandbox, SandboxRecord record) {
  if (!may_become(sandbox->record.status, record.status)) {
    co_return Error{Code::conflict,
                    fmt::format("{} is {}", record.name, status_name(sandbox->record.status)),
                    {}};
  }
  if (auto saved = co_await store_.change({replacing(record)}); !saved) co_return saved;
  sandbox->record = std::move(record);
  sandbox->changed.notify();
  co_return Result<>();
}

Task<Result<>> Registry::erase(SandboxPtr sandbox) {
  const Store::Statement remove{"DELETE FROM sandboxes WHERE id = ?", {sandbox->record.id}};
  if (auto erased = co_await store_.change({remove}); !erased) co_return erased;
  forget(*sandbox);
  co_return Result<>();
}

}  // namespace paddock
