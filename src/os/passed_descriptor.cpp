#include "os/passed_descriptor.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace paddock {
namespace {

struct DescriptorMessage {
  std::int64_t number = 0;
  iovec data{.iov_base = &number, .iov_len = sizeof number};
  // Without padding, in which a second descriptor would arrive unnoticed.
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
  msghdr header{.msg_iov = &data,
                .msg_iovlen = 1,
                .msg_control = control.data(),
                .msg_controllen = control.size()};
};

}  // namespace

bool send_descriptor(int socket, std::int64_t number, int fd) {
  DescriptorMessage message;
  message.number = number;
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  return ::sendmsg(socket, &message.header, 0) >= 0;
}

std::optional<PassedDescriptor> receive_descriptor(int socket) {
  DescriptorMessage message;
  if (::recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC) <= 0) return std::nullopt;
  int fd = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header))
    std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  return PassedDescriptor{message.number, Fd(fd)};
}

}  // namespace paddock
