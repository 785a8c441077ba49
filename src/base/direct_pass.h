#pragma once

#include "base/stream.h"

namespace paddock {

struct Passed {
  std::uint64_t bytes = 0;
  bool read_failed = false;
  bool write_failed = false;
};

// Moves up to `limit` bytes from one stream to the other inside the kernel, if both are plain
// sockets at the moment. It waits for the first byte. Passing none without a failure means that the
// caller is to read as usual, which also finds the end.
Task<Passed> pass_directly(Stream& from, Stream& to, std::uint64_t limit);

}  // namespace paddock
