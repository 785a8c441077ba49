#pragma once

#include "builtin_images/image.h"
#include "builtin_images/recipes.h"
#include "os/process.h"

namespace paddock {

// $PADDOCK_CACHE, or its default.
std::string cache_folder();

// The folders of an image in `images`, the uppermost first, with colons between them.
std::string layers_of(const std::string& images, std::string id);

// The file in a folder of images that holds the id which today's recipe of that name gave.
std::string pointer_name(std::string_view name);

// Empty if `images` does not have it.
std::optional<Image> read_image(const std::string& images, const std::string& id);

// The built-in images that were built on this machine. A gateway keeps those that it uses with its
// state, so the cache may be cleared at any time. Every call blocks.
//
//   images/img_*/root, image.json   never changed once in place
//   images/img_*/below              the id of the image that it is a layer on, if it is one
//   images/img_*.ext4               that folder as a file system in one file
//   images/NAME-RECIPE              as `pointer_name` gives it
class ImageCache {
 public:
  explicit ImageCache(const std::string& cache) : folder_(cache + "/images") {}

  [[nodiscard]] const std::string& folder() const { return folder_; }

  // The path of the image as one file, which is made from its folder if it is missing.
  [[nodiscard]] Result<std::string> packed(const std::string& id) const;

  // By id or by name. Empty for a built-in image that is not built yet.
  [[nodiscard]] Result<std::optional<Image>> find(const std::string& name) const;

  // Builds the image, unless another process has done so meanwhile and `again` is false.
  [[nodiscard]] Result<Image> build(const std::string& name, bool again,
                                    const LineSink& progress) const;

 private:
  [[nodiscard]] Result<Fd> lock(const LineSink& progress) const;
  [[nodiscard]] std::optional<Image> load(const std::string& id) const;
  [[nodiscard]] std::optional<Image> repair(const Recipe& recipe, const std::string& below) const;
  [[nodiscard]] Result<Image> publish(const std::string& draft, const Recipe& recipe,
                                      const std::string& below) const;
  [[nodiscard]] Result<Image> build_locked(const Recipe& recipe, bool again,
                                           const LineSink& progress) const;

  std::string folder_;
};

}  // namespace paddock
