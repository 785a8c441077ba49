#include "hosts/operator/link.h"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "base/files.h"
#include "os/passed_descriptor.h"

namespace paddock {

Result<std::pair<OperatorLink, OperatorLink>> make_operator_link() {
  auto calls = make_socket_pair();
  if (!calls) return calls.error();
  auto descriptors = make_socket_pair(SOCK_SEQPACKET);
  if (!descriptors) return descriptors.error();
  return std::pair{OperatorLink{std::move(calls->first), std::move(descriptors->first)},
                   OperatorLink{std::move(calls->second), std::move(descriptors->second)}};
}

Task<Result<std::int64_t>> DescriptorPassage::send(int fd) {
  const std::int64_t ticket = ++last_ticket_;
  while (!send_descriptor(socket_.fd(), ticket, fd)) {
    if (errno != EAGAIN || !co_await socket_.writable()) co_return os_error("pass", "a stream");
  }
  co_return ticket;
}

Result<Fd> DescriptorPassage::claim(std::int64_t ticket) {
  while (!arrived_.contains(ticket)) {
    auto passed = receive_descriptor(socket_.fd());
    if (!passed) break;
    arrived_[passed->number] = std::move(passed->fd);
  }
  auto entry = arrived_.extract(ticket);
  if (entry && entry.mapped()) return std::move(entry.mapped());
  return Error{Code::exhausted, "the gateway has no descriptor left for a sandbox's stream",
               "Raise its limit on open files."};
}

}  // namespace paddock
