#pragma once

#include "client/oci.h"
#include "client/transfers.h"

namespace paddock::client {

struct Pull {
  Invoker invoke;
  ImageSource source;
  bool insecure = false;
  std::stop_token stop;
  LineSink on_step;
  ByteProgress progress;
};

// Fetches an image to this machine, and sends its layers to the gateway.
// `arguments` are further ones for image_import.
Task<Result<json::value>> pull_image(Pull pull, json::object arguments);

}  // namespace paddock::client
