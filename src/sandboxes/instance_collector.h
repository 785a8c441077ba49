#pragma once

#include <map>
#include <set>

#include "sandboxes/hosts.h"
#include "sandboxes/registry.h"

namespace paddock {

// Every instance that the host may have, snapshots included. An id is in the database before its
// instance is made, and leaves it after the instance is destroyed, so a crash can leak nothing. A
// instance stays while a record refers to it or work in progress has pinned it.
class InstanceCollector {
 public:
  InstanceCollector(Store& store, const Registry& registry, Hosts& hosts)
      : store_(store), registry_(registry), hosts_(hosts) {}

  // A new id, pinned.
  Task<Result<std::string>> claim(std::string host_key = {});
  void pin(const InstanceId& instance) { pinned_.insert(instance); }
  Task<> unpin(InstanceId instance);

  // After a reference to it has gone: destroys the instance if it was the last, or else forgets
  // saved memory that nothing can start from any more. That waits for the sweep if its host is
  // offline.
  Task<Result<>> collect(InstanceId instance);
  // After a record has changed: settles those of its earlier instances that are now needed less.
  Task<> release(std::vector<std::pair<std::string, Need>> before);

  // When a host comes online: destroys every instance of it that nothing refers to. Gives all their
  // ids.
  Task<Result<std::set<std::string>>> sweep(std::string host_key);

  // For ever: tries again what could not be settled, and forgets what is destroyed for good.
  Task<> tidy();

 private:
  Task<Result<>> collect_on_host(InstanceId instance, Need need);
  Task<> forget_destroyed(std::string host_key);
  Store& store_;
  const Registry& registry_;
  Hosts& hosts_;
  std::multiset<std::string> pinned_;
  std::set<std::string> collecting_;
  AsyncCondition collected_;
  std::set<std::string> uncollected_;
  // By host. They stay in the database while a power cut could bring them back.
  std::map<std::string, std::set<std::string>> destroyed_;
};

// Instances that must stay for the length of a call.
class InstancePins {
 public:
  explicit InstancePins(InstanceCollector& collector) : collector_(collector) {}

  Task<Result<std::string>> claim(std::string host_key = {});
  // Gives `instance` back, which may be empty.
  std::string hold(const InstanceId& instance);
  Task<> release();

  [[nodiscard]] const std::vector<std::string>& held() const { return held_; }

 private:
  InstanceCollector& collector_;
  std::vector<std::string> held_;
};

}  // namespace paddock
