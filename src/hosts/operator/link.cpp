#include "hosts/operator/link.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

namespace paddock {
namespace {

// A ticket with room for one descriptor.
struct Parcel {
  std::int64_t ticket = 0;
  iovec data{.iov_base = &ticket, .iov_len = sizeof ticket};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &data,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

Result<std::pair<OperatorLink, OperatorLink>> make_operator_link() {
  std::array<int, 2> calls{-1, -1};
  std::array<int, 2> descriptors{-1, -1};
  const bool made =
      ::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, calls.data()) == 0 &&
      ::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, descriptors.data()) == 0;
  std::pair ends{OperatorLink{Fd(calls[0]), Fd(descriptors[0])},
                 OperatorLink{Fd(calls[1]), Fd(descriptors[1])}};
  if (!made) return os_error("make", "a socket pair");
  return ends;
}

Task<Result<std::int64_t>> DescriptorPassage::send(int fd) {
  Parcel parcel;
  parcel.ticket = ++last_ticket_;
  cmsghdr* header = CMSG_FIRSTHDR(&parcel.message);
  header->cmsg_len = CMSG_LEN(sizeof fd);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);

  while (::sendmsg(socket_.fd(), &parcel.message, 0) < 0) {
    if (errno != EAGAIN || !co_await socket_.writable()) co_return os_error("pass", "a stream");
  }
  co_return parcel.ticket;
}

Result<Fd> DescriptorPassage::claim(std::int64_t ticket) {
  while (!arrived_.contains(ticket)) {
    Parcel parcel;
    if (::recvmsg(socket_.fd(), &parcel.message, MSG_CMSG_CLOEXEC) <= 0) break;
    int fd = -1;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&parcel.message)) {
      std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    }
    arrived_[parcel.ticket] = Fd(fd);
  }
  auto entry = arrived_.extract(ticket);
  if (entry && entry.mapped()) return std::move(entry.mapped());
  return Error{Code::exhausted, "the gateway has no descriptor left for a sandbox's stream",
               "Raise its limit on open files."};
}

}  // namespace paddock
