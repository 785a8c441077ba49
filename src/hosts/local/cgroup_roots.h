#pragma once

#include "hosts/local/cgroup.h"

namespace paddock {

Result<CgroupPath> own_cgroup();

// The cgroups below which a gateway keeps its instances. A gateway that is restarted from another
// cgroup puts new instances there, and still finds the running ones in the old place.
class CgroupRoots {
 public:
  // Reads the roots of earlier starts from the file `record`.
  explicit CgroupRoots(std::string record);

  // Makes the root for this start. Under systemd this process first moves to a delegated scope of
  // its own, so that stopping the gateway's unit leaves sandboxes running.
  Result<> establish(const InstanceId& instance);
  // Kills every instance and removes every root.
  Result<> destroy() const;

  [[nodiscard]] bool unified() const { return roots_.back().unified; }
  // The current one is last.
  [[nodiscard]] const std::vector<CgroupPath>& all() const { return roots_; }

  // Where the instance runs, or else where it would be started.
  [[nodiscard]] Cgroup of(const InstanceId& instance) const;

  // Of the holders of shared memory. It is charged for their pages, also once they have ended.
  [[nodiscard]] Cgroup of_holders() const;

 private:
  std::string record_;
  std::vector<CgroupPath> roots_;
};

}  // namespace paddock
