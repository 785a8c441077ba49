#pragma once

#include "os/process.h"
#include "sandboxes/sandboxes.h"
#include "sandboxes/storage.h"

namespace paddock {

// A copy of a sandbox's file that outlives the sandbox.
struct Artifact {
  std::string id;
  std::string workspace;
  std::string sandbox;  // Its id.
  std::string name;
  std::int64_t size = 0;
  std::int64_t expires_unix_ms = 0;
  std::string audience;
  std::string owner;

  static void describe(Fields<Artifact>& fields);
};

Store::Statement saving_artifact(const Artifact& artifact);

// Each is a file in `folder`, and exists once its record does.
class Artifacts : public LifecycleHooks {
 public:
  Artifacts(Store& store, const Registry& registry, std::string folder, std::int64_t disk_reserve)
      : store_(store),
        registry_(registry),
        folder_(std::move(folder)),
        disk_reserve_(disk_reserve) {}

  // Also removes the files that a crash left without a record.
  Task<Result<>> load();
  // For ever: removes those that have expired.
  Task<> sweep();

  Task<Result<Artifact>> keep(const SandboxHandle& handle, std::string path,
                              std::int64_t expires_unix_ms, std::stop_token stop);
  Task<Result<>> remove(std::string id);

  [[nodiscard]] const std::map<std::string, Artifact, std::less<>>& all() const { return by_id_; }
  [[nodiscard]] std::vector<StoredItem> stored_in(const std::string& workspace) const override;
  [[nodiscard]] std::string file_of(const std::string& id) const { return folder_ + "/" + id; }
  Workers& disk() { return disk_; }

 private:
  Task<Result<std::int64_t>> copy(const SandboxHandle& handle, std::string path, std::string id,
                                  std::stop_token stop);

  Store& store_;
  const Registry& registry_;
  std::string folder_;
  std::int64_t disk_reserve_;
  std::map<std::string, Artifact, std::less<>> by_id_;
  std::int64_t bytes_ = 0;  // With those on their way.
  Workers disk_{2};
};

}  // namespace paddock
