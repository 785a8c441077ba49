#pragma once

#include <map>

#include "accounts/caller.h"
#include "sandboxes/sandbox.h"
#include "store/store.h"

namespace paddock {

// Every sandbox's record, in memory and in the database.
class Registry {
 public:
  explicit Registry(Store& store) : store_(store) {}

  Task<Result<>> load();

  // By name or id, and only in the caller's workspace.
  [[nodiscard]] Result<SandboxPtr> find(const Caller& caller, std::string_view reference) const;
  // Oldest first.
  [[nodiscard]] std::vector<SandboxPtr> list(const Caller& caller) const;
  [[nodiscard]] std::vector<SandboxPtr> all() const;

  // Claims the name, or makes one up if the record has none.
  Task<Result<SandboxPtr>> add(SandboxRecord record);
  // Replaces the record, in memory only once the database has it. The caller holds the transition.
  Task<Result<>> update(SandboxPtr sandbox, SandboxRecord record);
  Task<Result<>> erase(SandboxPtr sandbox);

 private:
  using Key = std::pair<std::string, std::string>;  // Workspace and name.

  SandboxPtr remember(SandboxRecord record);
  void forget(const Sandbox& sandbox);

  Store& store_;
  std::map<std::string, SandboxPtr, std::less<>> by_id_;
  std::map<Key, SandboxPtr> by_name_;
};

}  // namespace paddock
