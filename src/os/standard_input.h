#pragma once

#include <fcntl.h>

#include "base/descriptor.h"

namespace paddock {

// Standard input on the event loop. That makes it non-blocking, for every process that shares it,
// so the old mode is restored at the end.
class StandardInput {
 public:
  StandardInput() = default;
  StandardInput(const StandardInput&) = delete;
  StandardInput& operator=(const StandardInput&) = delete;
  ~StandardInput() { ::fcntl(STDIN_FILENO, F_SETFL, flags_); }

  Stream& stream() { return descriptor_; }

  // Ends a read that is waiting, and restores the mode now.
  void release() {
    descriptor_.abort();
    ::fcntl(STDIN_FILENO, F_SETFL, flags_);
  }

 private:
  int flags_ = ::fcntl(STDIN_FILENO, F_GETFL);
  Descriptor descriptor_{Fd(::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3))};
};

}  // namespace paddock
