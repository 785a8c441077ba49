#pragma once

#include <optional>
#include <vector>

#include "base/fd.h"
#include "base/result.h"
#include "net/address.h"

namespace paddock {

// The addresses of this machine's interfaces. Listing them takes long on a machine with many, so
// that is done again only when the kernel has told of a change.
class OwnAddresses {
 public:
  OwnAddresses();

  Result<std::vector<IpAddress>> current();

 private:
  bool have_changed();

  Fd news_;
  std::optional<std::vector<IpAddress>> known_;
};

}  // namespace paddock
