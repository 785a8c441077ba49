#pragma once

#include <list>
#include <map>
#include <span>

#include "api/caller.h"
#include "api/quota.h"
#include "base/undo.h"
#include "sandboxes/lifecycle_hooks.h"
#include "sandboxes/sandbox.h"
#include "store/store.h"

namespace paddock {

// Enters an instance in the `InstanceCollector`.
Store::Statement listing_instance(const InstanceId& instance, const std::string& host_key);

Store::Statement saving_record(const SandboxRecord& record);

// Sorts the oldest first, and forks of one call by their numbers.
std::string list_position(const SandboxRecord& record);

// Every sandbox's record, in memory and in the database.
class Registry {
 public:
  explicit Registry(Store& store) : store_(store) {}

  void add_hooks(LifecycleHooks& hooks) { hooks_.push_back(&hooks); }
  [[nodiscard]] std::span<LifecycleHooks* const> hooks() const { return hooks_; }

  // These ask all hooks. See `LifecycleHooks`.
  [[nodiscard]] Result<> admit(std::span<const SandboxRecord> records, Arrival arrival) const;
  [[nodiscard]] Result<> admit_more(const Caller& owner, const Holdings& more) const;
  [[nodiscard]] std::vector<StoredItem> stored_in(const std::string& workspace) const;
  [[nodiscard]] Task<std::string> before_stop(SandboxPtr sandbox, std::stop_token stop = {}) const;

  // For whom an instance without a record runs, such as one that reads an image.
  std::list<Caller> helpers;

  Task<Result<>> load();
  // Counts a sandbox at rest as running, until `waking` is cleared. Prepares `record` for that.
  [[nodiscard]] Result<> begin_wake(Sandbox& sandbox, SandboxRecord& record) const;

  // By name or id, and only one that the caller may use.
  [[nodiscard]] Result<SandboxPtr> find(const Caller& caller, std::string_view reference) const;
  // For one who holds a token that names it. Null if there is none.
  [[nodiscard]] SandboxPtr with_id(std::string_view id) const;
  // In the order of `list_position`.
  [[nodiscard]] std::vector<SandboxPtr> list(const Caller& caller) const;
  [[nodiscard]] std::vector<SandboxPtr> all() const;
  [[nodiscard]] Need need_of(const InstanceId& instance) const;

  // All or none. Claims each name, or makes one up for a record that has none.
  Task<Result<std::vector<SandboxLock>>> add(std::vector<SandboxRecord> records);

  struct Update {
    const SandboxLock& lock;
    SandboxRecord record;
  };
  // All or none. Memory changes once the database has.
  Task<Result<>> update(std::vector<Update> updates);
  Task<Result<>> update(const SandboxLock& lock, SandboxRecord record);
  // For what is true whether or not the database can be written. The next update saves it.
  void update_in_memory(const SandboxLock& lock, SandboxRecord record);
  // Needs no lock. From its start on, updates of the sandbox fail.
  Task<Result<>> erase(SandboxPtr sandbox);

 private:
  using Key = std::pair<std::string, std::string>;  // Workspace and name.

  SandboxPtr remember(SandboxRecord record);
  void forget(Sandbox& sandbox);
  void replace(Sandbox& sandbox, SandboxRecord record);
  // Counts what a record needs of instances, or with -1 takes that back.
  void index(const SandboxRecord& record, int change);

  Store& store_;
  std::map<std::string, SandboxPtr, std::less<>> by_id_;
  std::map<Key, SandboxPtr> by_name_;
  std::vector<LifecycleHooks*> hooks_;
  std::map<std::pair<std::string, Need>, int> needs_;  // How many records need that of an instance.
};

}  // namespace paddock
