#pragma once

#include "sandboxes/instance_collector.h"

namespace paddock {

Result<> check_volume_name(std::string_view name);

struct VolumeRecord {
  std::string name;
  std::string host;
  InstanceId instance;  // It is never started.
  std::int64_t bytes = 0;
  std::string owner;
  std::int64_t created_unix_ms = 0;

  static void describe(Fields<VolumeRecord>& fields);
};

// Every volume. Each keeps its instance pinned. A sandbox's record names its volumes, since a
// restored backup has other instances for them.
class Volumes : public LifecycleHooks {
 public:
  Volumes(Store& store, Registry& registry, InstanceCollector& collector, Hosts& hosts)
      : records_(store, "volume"), registry_(registry), collector_(collector), hosts_(hosts) {}

  // Before the collector is swept.
  Task<Result<>> load();

  [[nodiscard]] const Collection<VolumeRecord>& records() const { return records_; }
  // Each counts with its whole size.
  [[nodiscard]] std::vector<StoredItem> stored_in(const std::string& workspace) const override;
  [[nodiscard]] std::vector<SandboxPtr> users_of(const std::string& workspace,
                                                 const std::string& name) const;

  // The record's mounts, as its host takes them.
  [[nodiscard]] Result<std::vector<SharedMount>> mounts_of(const SandboxRecord& record) const;

  // Takes the name, the host and the size from `wanted`.
  Task<Result<VolumeRecord>> create(Caller caller, VolumeRecord wanted);
  Task<Result<VolumeRecord>> remove(std::string workspace, std::string name);

 private:
  Collection<VolumeRecord> records_;
  Registry& registry_;
  InstanceCollector& collector_;
  Hosts& hosts_;
  Semaphore changing_;
  std::string removing_;  // The instance of the one that is being removed.
};

}  // namespace paddock
