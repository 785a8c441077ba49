#pragma once

#include <list>
#include <map>
#include <span>

#include "accounts/caller.h"
#include "accounts/quota.h"
#include "base/undo.h"
#include "sandboxes/sandbox.h"
#include "store/store.h"

namespace paddock {

// Enters a machine in the `Inventory`.
Store::Statement listing_machine(const std::string& machine, const std::string& host_key);

Store::Statement saving_record(const SandboxRecord& record);

// Sorts the oldest first, and forks of one call by their numbers.
std::string list_position(const SandboxRecord& record);

// Every sandbox's record, in memory and in the database.
class Registry {
 public:
  explicit Registry(Store& store) : store_(store) {}

  // What the rest of the gateway has to say of sandboxes. Set it before `load`.
  struct Oversight {
    // Whether these new ones may be made, or this one may wake.
    std::function<Result<>(std::span<const SandboxRecord>, bool are_new)> admit;
    // Completes the record of one that is new, or starts after a stop.
    std::function<void(SandboxRecord&)> outfit;
    std::function<void(const SandboxRecord&)> observe;
    // Whether that person may hold that much more of anything else.
    std::function<Result<>(const Caller&, const Holdings&)> admit_more;
  };
  Oversight oversight;

  // For whom a machine without a record runs, such as one that reads an image.
  std::list<Caller> helpers;

  Task<Result<>> load();
  // Counts a sandbox at rest as running, until `waking` is cleared. Prepares `record` for that.
  [[nodiscard]] Result<> begin_wake(Sandbox& sandbox, SandboxRecord& record) const;

  // By name or id, and only one that the caller may use.
  [[nodiscard]] Result<SandboxPtr> find(const Caller& caller, std::string_view reference) const;
  // For one who holds a token or a label that names it. Null if there is none.
  [[nodiscard]] SandboxPtr with_id(std::string_view id) const;
  [[nodiscard]] SandboxPtr with_share(std::string_view label) const;
  // In the order of `list_position`.
  [[nodiscard]] std::vector<SandboxPtr> list(const Caller& caller) const;
  [[nodiscard]] std::vector<SandboxPtr> all() const;
  [[nodiscard]] Need need_of(const std::string& machine) const;

  // A new sandbox, with its transition held.
  struct Added {
    SandboxPtr sandbox;
    Semaphore::Turn turn;
  };

  // All or none. Claims each name, or makes one up for a record that has none.
  Task<Result<std::vector<Added>>> add(std::vector<SandboxRecord> records);

  // The caller of these holds each sandbox's transition. Memory changes once the database has.
  Task<Result<>> update(std::vector<SandboxRecord> records);
  Task<Result<>> update(SandboxRecord record);
  // Needs no transition. From its start on, updates of the sandbox fail.
  Task<Result<>> erase(SandboxPtr sandbox);

 private:
  using Key = std::pair<std::string, std::string>;  // Workspace and name.

  SandboxPtr remember(SandboxRecord record);
  void forget(Sandbox& sandbox);
  // Enters a record in the indexes, or with -1 takes it out.
  void index(const SandboxRecord& record, int change);

  Store& store_;
  std::map<std::string, SandboxPtr, std::less<>> by_id_;
  std::map<Key, SandboxPtr> by_name_;
  std::map<std::string, std::string, std::less<>> id_by_share_;
  std::map<std::pair<std::string, Need>, int> needs_;  // How many records need that of a machine.
};

}  // namespace paddock
