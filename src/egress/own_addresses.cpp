#include "egress/own_addresses.h"

#include <linux/rtnetlink.h>
#include <sys/socket.h>

#include "net/sockets.h"

namespace paddock {

OwnAddresses::OwnAddresses()
    : news_(::socket(AF_NETLINK, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_ROUTE)) {
  const sockaddr_nl groups{.nl_family = AF_NETLINK,
                           .nl_groups = RTMGRP_IPV4_IFADDR | RTMGRP_IPV6_IFADDR};
  if (::bind(news_.get(), reinterpret_cast<const sockaddr*>(&groups), sizeof groups) != 0)
    news_ = Fd();
}

// Any error but an empty queue may mean that news was lost.
bool OwnAddresses::have_changed() {
  bool changed = false;
  for (char byte = 0; ::recv(news_.get(), &byte, 1, 0) >= 0;) changed = true;
  return changed || errno != EAGAIN;
}

Result<std::vector<IpAddress>> OwnAddresses::current() {
  if (have_changed()) known_.reset();
  if (known_) return *known_;
  auto listed = own_addresses();
  if (listed) known_ = *listed;
  return listed;
}

}  // namespace paddock
