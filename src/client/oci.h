#pragma once

#include "base/fields.h"
#include "os/process.h"

// Fetching OCI images, which skopeo does with the user's own sign-ins and registry settings.
namespace paddock::client {

struct ImageSource {
  std::string reference;  // As skopeo takes it.
  std::string name;       // What to call the image.
};

// From what a user types: an image in a registry, the path of an archive or of an OCI layout, or a
// reference with skopeo's own transport.
ImageSource image_source(const std::string& args);

struct FetchedImage {
  Strings layers;  // Files, without compression, the lowest first.
  StringMap environment;
  std::string user;
  std::string workdir;
};

// Checks every digest. Blocks.
Result<FetchedImage> fetch_image(const ImageSource& source, bool insecure,
                                 const std::string& folder, const LineSink& progress,
                                 std::stop_token stop);

}  // namespace paddock::client
