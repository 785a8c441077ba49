// Builds the base image. This program is ready long before `paddock` is, so that a first build can
// make the image meanwhile. It is not installed.

#include <sys/stat.h>

#include <iostream>

#include "builtin_images/image_cache.h"

int main() {
  ::umask(022);
  const auto image = paddock::ImageCache(paddock::cache_folder()).build("base", false, [](auto) {});
  if (!image) std::cerr << image.error().text() << '\n';
  return image ? 0 : 1;
}
