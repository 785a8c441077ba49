#include "sandboxes/warm_pool.h"

#include <algorithm>

#include "base/log.h"

namespace paddock {
namespace {

constexpr std::size_t max_groups = 4;

}  // namespace

std::optional<std::string> WarmPool::take(const SandboxRecord& record) {
  if (size_ == 0) return std::nullopt;
  const GroupPtr group = group_for(record);
  if (!std::exchange(group->filling, true)) spawn(fill(group));
  if (group->ready.empty()) return std::nullopt;
  InstanceId instance = std::move(group->ready.back());
  group->ready.pop_back();
  return instance;
}

WarmPool::GroupPtr WarmPool::group_for(const SandboxRecord& record) {
  const auto found = std::ranges::find_if(groups_, [&](const GroupPtr& group) {
    return group->image.id == record.image.id && group->limits == record.limits;
  });
  if (found != groups_.end()) {
    groups_.splice(groups_.begin(), groups_, found);
    return groups_.front();
  }

  for (const auto& group : groups_) {
    const bool rebuilt =
        group->image_name == record.image_name && group->image.id != record.image.id;
    if (rebuilt || (groups_.size() == max_groups && group == groups_.back())) drop(*group);
  }
  std::erase_if(groups_, [](const GroupPtr& group) { return group->dropped; });
  return groups_.emplace_front(new Group{record.image_name, record.image, record.limits});
}

void WarmPool::drop_image(const std::string& id) {
  for (const auto& group : groups_) {
    if (group->image.id == id) drop(*group);
  }
  groups_.remove_if([](const GroupPtr& group) { return group->dropped; });
}

void WarmPool::drop(Group& group) {
  group.dropped = true;
  for (auto& instance : std::exchange(group.ready, {}))
    spawn(collector_.unpin(std::move(instance)));
}

Task<> WarmPool::fill(GroupPtr group) {
  co_await sleep_for(50ms);  // The sandbox that was just taken has the processors first.
  while (!group->dropped && group->ready.size() < size_) {
    const auto instance = co_await collector_.claim();
    if (!instance) break;
    const auto made =
        co_await host_.create(InstanceSpec::of(*instance, group->image, group->limits));
    Result<bool> started = made ? Result<bool>() : made.error();
    if (made) started = co_await host_.start(*instance, std::nullopt);
    if (!started || group->dropped) {
      if (!started) log("cannot warm a sandbox: {}", started.error().text());
      co_await collector_.unpin(*instance);
      break;
    }
    group->ready.push_back(*instance);
  }
  group->filling = false;
}

}  // namespace paddock
