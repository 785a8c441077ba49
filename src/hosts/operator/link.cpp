#include "hosts/operator/link.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/files.h"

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
  auto calls = make_socket_pair();
  if (!calls) return calls.error();
  auto descriptors = make_socket_pair(SOCK_SEQPACKET);
  if (!descriptors) return descriptors.error();
  return std::pair{OperatorLink{std::move(calls->first), std::move(descriptors->first)},
                   OperatorLink{std::move(calls->second), std::move(descriptors->second)}};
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
