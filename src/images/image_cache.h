#pragma once

#include "base/process.h"
#include "images/image.h"
#include "images/recipes.h"

namespace paddock {

// $PADDOCK_CACHE, or its default.
std::string cache_folder();

// The folders of an image in `images`, the uppermost first, with colons between them.
std::string layers_of(const std::string& images, std::string id);

// The built-in images of this machine, shared by all its gateways. Every call blocks.
//
//   images/img_*/root, image.json   never changed once in place
//   images/img_*/below              the id of the image that it is a layer on, if it is one
//   images/NAME-RECIPE              holds the id that this version of a recipe gave
class ImageCache {
 public:
  static Result<ImageCache> open(const std::string& cache);

  [[nodiscard]] const std::string& folder() const { return folder_; }

  // By id or by name. Empty for a built-in image that is not built yet.
  [[nodiscard]] Result<std::optional<Image>> find(const std::string& name) const;

  // Builds the image, unless another process has done so meanwhile and `again` is false.
  [[nodiscard]] Result<Image> build(const std::string& name, bool again,
                                    const LineSink& progress) const;

 private:
  explicit ImageCache(std::string folder) : folder_(std::move(folder)) {}
  [[nodiscard]] std::string pointer_path(const Recipe& recipe) const;
  [[nodiscard]] std::optional<Image> load(const std::string& id) const;
  [[nodiscard]] Result<Image> publish(const std::string& draft, const Recipe& recipe,
                                      const std::string& below) const;
  [[nodiscard]] Result<Image> build_locked(const Recipe& recipe, bool again,
                                           const LineSink& progress) const;

  std::string folder_;
};

}  // namespace paddock
