#pragma once

#include <list>

#include "sandboxes/inventory.h"

namespace paddock {

// Machines that are booted ahead of need, so that creating a sandbox is only naming one. They have
// no record, no stream and no network, are never reused, and do not outlive a restart.
class WarmPool {
 public:
  WarmPool(Inventory& inventory, Host& host, std::size_t size)
      : inventory_(inventory), host_(host), size_(size) {}

  // A running machine that suits the record, if one is ready. It is pinned, for the caller to
  // unpin. In any case more of its kind are made from now on.
  std::optional<std::string> take(const SandboxRecord& record);

  void drop_image(const std::string& id);

 private:
  struct Shelf {
    std::string image_name;
    Image image;
    Limits limits;
    std::vector<std::string> ready;
    bool filling = false;
    bool dropped = false;
  };
  using ShelfPtr = std::shared_ptr<Shelf>;

  ShelfPtr shelf_for(const SandboxRecord& record);
  void drop(Shelf& shelf);
  Task<> fill(ShelfPtr shelf);

  Inventory& inventory_;
  Host& host_;
  std::size_t size_;
  std::list<ShelfPtr> shelves_;  // The most recently used first.
};

}  // namespace paddock
