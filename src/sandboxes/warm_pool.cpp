#include "sandboxes/warm_pool.h"

#include <algorithm>

#include "base/log.h"

namespace paddock {
namespace {

constexpr std::size_t max_shelves = 4;

}  // namespace

std::optional<std::string> WarmPool::take(const SandboxRecord& record) {
  if (size_ == 0) return std::nullopt;
  const ShelfPtr shelf = shelf_for(record);
  if (!std::exchange(shelf->filling, true)) spawn(fill(shelf));
  if (shelf->ready.empty()) return std::nullopt;
  std::string machine = std::move(shelf->ready.back());
  shelf->ready.pop_back();
  return machine;
}

WarmPool::ShelfPtr WarmPool::shelf_for(const SandboxRecord& record) {
  const auto found = std::ranges::find_if(shelves_, [&](const ShelfPtr& shelf) {
    return shelf->image.id == record.image.id && shelf->limits == record.limits;
  });
  if (found != shelves_.end()) {
    shelves_.splice(shelves_.begin(), shelves_, found);
    return shelves_.front();
  }

  for (const auto& shelf : shelves_) {
    const bool rebuilt =
        shelf->image_name == record.image_name && shelf->image.id != record.image.id;
    if (rebuilt || (shelves_.size() == max_shelves && shelf == shelves_.back())) drop(*shelf);
  }
  std::erase_if(shelves_, [](const ShelfPtr& shelf) { return shelf->dropped; });
  return shelves_.emplace_front(new Shelf{record.image_name, record.image, record.limits});
}

void WarmPool::drop_image(const std::string& id) {
  for (const auto& shelf : shelves_) {
    if (shelf->image.id == id) drop(*shelf);
  }
  shelves_.remove_if([](const ShelfPtr& shelf) { return shelf->dropped; });
}

void WarmPool::drop(Shelf& shelf) {
  shelf.dropped = true;
  for (auto& machine : std::exchange(shelf.ready, {})) spawn(inventory_.unpin(std::move(machine)));
}

Task<> WarmPool::fill(ShelfPtr shelf) {
  co_await sleep_for(50ms);  // The sandbox that was just taken has the processors first.
  while (!shelf->dropped && shelf->ready.size() < size_) {
    const auto machine = co_await inventory_.claim();
    if (!machine) break;
    const auto made = co_await host_.create(MachineSpec::of(*machine, shelf->image, shelf->limits));
    const auto started = made ? co_await host_.start(*machine) : Result<bool>(made.error());
    if (!started || shelf->dropped) {
      if (!started) log("cannot warm a sandbox: {}", started.error().text());
      co_await inventory_.unpin(*machine);
      break;
    }
    shelf->ready.push_back(*machine);
  }
  shelf->filling = false;
}

}  // namespace paddock
