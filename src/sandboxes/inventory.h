#pragma once

#include <map>
#include <set>

#include "sandboxes/hosts.h"
#include "sandboxes/registry.h"

namespace paddock {

// Every machine that the host may have, snapshots included. An id is in the database before its
// machine is made, and leaves it after the machine is destroyed, so a crash can leak nothing. A
// machine stays while a record refers to it or work in progress has pinned it.
class Inventory {
 public:
  Inventory(Store& store, const Registry& registry, Hosts& hosts)
      : store_(store), registry_(registry), hosts_(hosts) {}

  // A new id, pinned.
  Task<Result<std::string>> claim(std::string host_key = {});
  void pin(const std::string& machine) { pinned_.insert(machine); }
  Task<> unpin(std::string machine);

  // After a reference to it has gone: destroys the machine if it was the last, or else forgets
  // saved memory that nothing can start from any more. That waits for the sweep if its host is
  // offline.
  Task<Result<>> settle(std::string machine);
  // After a record has changed: settles those of its earlier machines that are now needed less.
  Task<> release(std::vector<std::pair<std::string, Need>> before);

  // When a host comes online: destroys every machine of it that nothing refers to. Gives all their
  // ids.
  Task<Result<std::set<std::string>>> sweep(std::string host_key);

  // For ever: tries again what could not be settled, and forgets what is destroyed for good.
  Task<> tidy();

 private:
  Task<Result<>> settle_on_host(std::string machine, Need need);
  Task<> forget_destroyed(std::string host_key);
  Store& store_;
  const Registry& registry_;
  Hosts& hosts_;
  std::multiset<std::string> pinned_;
  std::set<std::string> settling_;
  Signal settled_;
  std::set<std::string> unsettled_;
  // By host. They stay in the database while a power cut could bring them back.
  std::map<std::string, std::set<std::string>> destroyed_;
};

// Machines that must stay for the length of a call.
class Pins {
 public:
  explicit Pins(Inventory& inventory) : inventory_(inventory) {}

  Task<Result<std::string>> claim(std::string host_key = {});
  // Gives `machine` back, which may be empty.
  std::string hold(const std::string& machine);
  Task<> release();

  [[nodiscard]] const std::vector<std::string>& held() const { return held_; }

 private:
  Inventory& inventory_;
  std::vector<std::string> held_;
};

}  // namespace paddock
