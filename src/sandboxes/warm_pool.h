#pragma once

#include <list>

#include "builtin_images/image_name.h"
#include "sandboxes/instance_collector.h"

namespace paddock {

// Instances that are booted ahead of need, so that creating a sandbox is only naming one. They have
// no record, no stream and no network, are never reused, and do not outlive a restart.
class WarmPool {
 public:
  WarmPool(InstanceCollector& collector, Host& host, std::size_t size)
      : collector_(collector), host_(host), size_(size) {}

  // A running instance that suits the record, if one is ready. It is pinned, for the caller to
  // unpin. In any case more of its kind are made from now on.
  std::optional<std::string> take(const SandboxRecord& record);

  void drop_image(const std::string& id);

 private:
  struct Group {
    std::string image_name;
    Image image;
    Limits limits;
    std::vector<std::string> ready;
    bool filling = false;
    bool dropped = false;
  };
  using GroupPtr = std::shared_ptr<Group>;

  GroupPtr group_for(const SandboxRecord& record);
  void drop(Group& group);
  Task<> fill(GroupPtr group);

  InstanceCollector& collector_;
  Host& host_;
  std::size_t size_;
  std::list<GroupPtr> groups_;  // The most recently used first.
};

}  // namespace paddock
