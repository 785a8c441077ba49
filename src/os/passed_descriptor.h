#pragma once

// A descriptor and a number, in one message on a Unix socket.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "base/fd.h"

namespace paddock {

struct PassedDescriptor {
  std::int64_t number = 0;
  Fd fd;  // Empty if the receiver had no room for it.
};

// False, with errno, if it was not sent.
bool send_descriptor(int socket, std::int64_t number, int fd);

// Likewise, but any bytes and any number of descriptors.
bool send_descriptors(int socket, std::string_view bytes, std::span<const int> fds);

// Empty if there is no message.
std::optional<PassedDescriptor> receive_descriptor(int socket);

}  // namespace paddock
