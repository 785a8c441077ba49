#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "hosts/local/cgroup.h"
#include "hosts/local/instance_files.h"

namespace paddock {

// The files that are mounted over /proc/meminfo and its kin, so that a sandbox sees its own size.
//
// They are plain files that outlast the operator. fanotify holds each read until the operator has
// written the present figures, and without an operator the last ones are read. A FUSE file system
// such as lxcfs would instead fail every read for good once its server had ended.
class ResourceFiles {
 public:
  // `host` tells this gateway's from another's.
  static Result<std::unique_ptr<ResourceFiles>> open(const std::string& host);
  static Result<> erase(const std::string& host);
  static std::vector<Bind> binds(const InstanceId& instance);

  ResourceFiles();
  ResourceFiles(const ResourceFiles&) = delete;
  ResourceFiles& operator=(const ResourceFiles&) = delete;
  ~ResourceFiles() = default;

  // Makes or rewrites the instance's files, and keeps them current. These block.
  Result<> publish(const InstanceId& instance, const Cgroup& cgroup, std::int64_t memory_bytes,
                   const CpuList& cpus);
  // For /proc/sys/kernel/random/boot_id. It is new at each boot and in each copy, but not at a
  // wake.
  static Result<> publish_boot_id(const InstanceId& instance);
  void withdraw(const InstanceId& instance);
  // Removes those of instances that an earlier operator left, and that were not published again.
  void withdraw_others();

 private:
  struct LiveFile {
    InstanceId instance;
    std::string name;
    Cgroup cgroup;
    std::int64_t memory_bytes = 0;
    CpuList cpus;
    Deadline fresh_until;

    [[nodiscard]] Result<ino_t> write() const;
  };

  void serve_readers(const std::stop_token& stop);
  void refresh(ino_t inode);

  Fd reads_;
  std::mutex mutex_;
  std::map<ino_t, LiveFile> live_;
  std::jthread server_;
};

}  // namespace paddock
