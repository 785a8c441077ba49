#pragma once

#include <mutex>
#include <set>

#include "builtin_images/image_cache.h"

namespace paddock {

// The built-in images that instances stand on. They lie in the host folder, and appear at
// `images_path` laid out as in the cache. Every call blocks.
//
// An image is kept as the cache's one file, and mounted. A hard link to that takes no time and no
// room, whereas links to its files would change their link counts inside sandboxes. A host without
// loop devices copies the folder instead.
class KeptImages {
 public:
  // `folder` is the host folder, and `instance` its name.
  KeptImages(const std::string& folder, InstanceId instance, ImageCache cache,
             std::int64_t disk_reserve)
      : folder_(folder + "/images"),
        instance_(std::move(instance)),
        cache_(std::move(cache)),
        disk_reserve_(disk_reserve) {}

  // Once, in private mounts, and after the pool is there. Keeps what its instances need, and
  // removes what is outdated and no longer needed.
  Result<> open();

  // As `ImageCache::find`, but also those that only this has.
  [[nodiscard]] Result<std::optional<Image>> find(const std::string& name) const;

  // Takes a built-in image from the cache, with the layers below it, unless it is here already.
  // Any other image needs nothing.
  Result<> keep(const std::string& id);

  [[nodiscard]] const ImageCache& cache() const { return cache_; }

 private:
  Result<> mount(const std::string& id) const;
  Result<> take_layer(const std::string& id) const;
  Result<> take_copy(const std::string& name, const std::string& source) const;
  Result<> take_names(const std::string& id) const;
  void remove_unused(const std::set<std::string>& used) const;

  std::string folder_;
  std::string instance_;
  ImageCache cache_;
  std::int64_t disk_reserve_;
  std::mutex taking_;
};

}  // namespace paddock
