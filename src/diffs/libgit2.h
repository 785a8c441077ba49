#pragma once

#include <git2.h>

#include "base/result.h"

namespace paddock {

// Before any other call of the library. That reads the system's certificates, which takes too long
// for the start of every command.
inline void start_libgit2() { [[maybe_unused]] static const int once = ::git_libgit2_init(); }

inline Error libgit2_error() {
  const git_error* error = ::git_error_last();
  return {Code::internal,
          std::string("libgit2 failed: ") + (error != nullptr ? error->message : ""),
          {}};
}

}  // namespace paddock
