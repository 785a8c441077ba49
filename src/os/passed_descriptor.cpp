#include "os/passed_descriptor.h"

#include <sys/socket.h>

#include <array>
#include <cstring>
#include <vector>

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

bool send_descriptors(int socket, std::string_view bytes, std::span<const int> fds) {
  iovec data{.iov_base = const_cast<char*>(bytes.data()), .iov_len = bytes.size()};
  std::vector<char> control(CMSG_SPACE(fds.size_bytes()));
  const msghdr header{.msg_iov = &data,
                      .msg_iovlen = 1,
                      .msg_control = control.data(),
                      .msg_controllen = control.size()};
  auto* rights = reinterpret_cast<cmsghdr*>(control.data());
  rights->cmsg_len = CMSG_LEN(fds.size_bytes());
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(rights), fds.data(), fds.size_bytes());
  return ::sendmsg(socket, &header, MSG_NOSIGNAL) >= 0;
}

bool send_descriptor(int socket, std::int64_t number, int fd) {
  return send_descriptors(socket, {reinterpret_cast<const char*>(&number), sizeof number},
                          {&fd, 1});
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
