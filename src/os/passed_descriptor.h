#pragma once

// A descriptor and a number, in one message on a Unix socket.

#include <cstdint>
#include <optional>

#include "base/fd.h"

namespace paddock {

struct PassedDescriptor {
  std::int64_t number = 0;
  Fd fd;  // Empty if the receiver had no room for it.
};

// False, with errno, if it was not sent.
bool send_descriptor(int socket, std::int64_t number, int fd);

// Empty if there is no message.
std::optional<PassedDescriptor> receive_descriptor(int socket);

}  // namespace paddock
