#pragma once

#include "access/signer.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

// All that operations work with.
struct Services {
  Sandboxes& sandboxes;
  const Signer& signer;
  std::string url;  // Where clients reach the gateway.
};

}  // namespace paddock
