#include "net/sockets.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <ifaddrs.h>
#include <netdb.h>
#include <poll.h>
#include <sys/un.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <filesystem>

#include "base/files.h"
#include "base/loop.h"
#include "base/undo.h"

namespace paddock {
namespace {

constexpr auto connect_limit = 10s;
constexpr std::size_t max_attempts = 4;

union SocketAddress {
  sockaddr_storage storage{};
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
  sockaddr_un local;
};

SocketAddress socket_address(const IpAddress& address, std::uint16_t port) {
  SocketAddress out;
  if (address.is_v4()) {
    out.v4 = {.sin_family = AF_INET, .sin_port = htons(port)};
    std::memcpy(&out.v4.sin_addr, &address.bytes[12], 4);
  } else {
    out.v6 = {.sin6_family = AF_INET6, .sin6_port = htons(port)};
    std::memcpy(&out.v6.sin6_addr, address.bytes.data(), 16);
  }
  return out;
}

// Binds or connects through the folder's descriptor, which keeps the address short.
Result<Fd> unix_socket(const std::filesystem::path& path,
                       int (*attach)(int, const sockaddr*, socklen_t), std::string_view action) {
  const Fd folder(::open(path.parent_path().c_str(), O_PATH | O_CLOEXEC));
  if (!folder) return os_error(action, path.native());
  SocketAddress address;
  address.local.sun_family = AF_UNIX;
  fmt::format("/proc/self/fd/{}/{}", folder.get(), path.filename().string())
      .copy(address.local.sun_path, sizeof address.local.sun_path - 1);

  Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (attach(socket.get(), &address.any, sizeof address.local) != 0) {
    return os_error(action, path.native());
  }
  return socket;
}

Task<Result<std::shared_ptr<Descriptor>>> connect_one(IpAddress ip, std::uint16_t port) {
  const std::string name = HostPort{ip.text(), port}.text();
  const SocketAddress address = socket_address(ip, port);
  Fd fd(::socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!fd || (::connect(fd.get(), &address.any, sizeof address) != 0 && errno != EINPROGRESS)) {
    co_return os_error("connect to", name);
  }
  const int on = 1;
  ::setsockopt(fd.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);

  auto socket = std::make_shared<Descriptor>(std::move(fd));
  const int error = co_await socket->connected(connect_limit);
  if (error == 0) co_return socket;
  errno = error;
  co_return os_error("connect to", name);
}

}  // namespace

void collect_address(std::vector<IpAddress>& addresses, const sockaddr* socket) {
  if (socket == nullptr) return;
  if (socket->sa_family == AF_INET) {
    addresses.push_back(IpAddress::v4(&reinterpret_cast<const sockaddr_in*>(socket)->sin_addr));
  } else if (socket->sa_family == AF_INET6) {
    addresses.push_back(
        std::bit_cast<IpAddress>(reinterpret_cast<const sockaddr_in6*>(socket)->sin6_addr));
  }
}

Result<std::vector<IpAddress>> resolve(const std::string& host) {
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int status = ::getaddrinfo(host.c_str(), nullptr, &hints, &found); status != 0) {
    return Error{status == EAI_NONAME || status == EAI_NODATA ? Code::not_found : Code::unavailable,
                 fmt::format("cannot resolve {}: {}", host, ::gai_strerror(status)),
                 "Check the name."};
  }
  const Undo release([&] { ::freeaddrinfo(found); });
  std::vector<IpAddress> addresses;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const addrinfo* entry = found; entry != nullptr; entry = entry->ai_next) {
      if (entry->ai_family == family) collect_address(addresses, entry->ai_addr);
    }
  }
  return addresses;
}

Result<std::vector<IpAddress>> own_addresses() {
  ifaddrs* found = nullptr;
  if (::getifaddrs(&found) != 0) return os_error("list", "this machine's addresses");
  const Undo release([&] { ::freeifaddrs(found); });
  std::vector<IpAddress> addresses;
  for (const ifaddrs* entry = found; entry != nullptr; entry = entry->ifa_next) {
    collect_address(addresses, entry->ifa_addr);
  }
  return addresses;
}

Result<Fd> listen_tcp(const IpAddress& address, std::uint16_t port) {
  const std::string name = HostPort{address.text(), port}.text();
  const SocketAddress local = socket_address(address, port);
  Fd socket(::socket(local.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  ::setsockopt(socket.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
  if (::bind(socket.get(), &local.any, sizeof local) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    return os_error("listen on", name, "Choose another address with --listen.");
  }
  return socket;
}

std::uint16_t bound_port(const Fd& socket) {
  SocketAddress address;
  socklen_t size = sizeof address;
  ::getsockname(socket.get(), &address.any, &size);
  return ntohs(address.any.sa_family == AF_INET ? address.v4.sin_port : address.v6.sin6_port);
}

Result<Fd> listen_unix(const std::string& path) {
  ::unlink(path.c_str());
  auto socket = unix_socket(path, &::bind, "listen on");
  if (socket && ::listen(socket->get(), SOMAXCONN) != 0) return os_error("listen on", path);
  return socket;
}

Task<Result<std::shared_ptr<Descriptor>>> connect_tcp(std::vector<IpAddress> addresses,
                                                      std::uint16_t port) {
  std::optional<Error> first_failure;
  for (std::size_t i = 0; i < std::min(addresses.size(), max_attempts); ++i) {
    auto socket = co_await connect_one(addresses[i], port);
    if (socket) co_return socket;
    if (!first_failure) first_failure = socket.error();
  }
  co_return first_failure.value_or(Error{Code::not_found, "there is no address to connect to", {}});
}

Result<Fd> connect_unix_blocking(const std::string& path) {
  return unix_socket(path, &::connect, "connect to");
}

Result<std::shared_ptr<Descriptor>> connect_unix(const std::string& path) {
  auto socket = connect_unix_blocking(path);
  if (!socket) return socket.error();
  return std::make_shared<Descriptor>(std::move(*socket));
}

std::optional<uid_t> peer_user(const Descriptor& socket) {
  int family = 0;
  socklen_t size = sizeof family;
  if (::getsockopt(socket.fd(), SOL_SOCKET, SO_DOMAIN, &family, &size) != 0 || family != AF_UNIX) {
    return std::nullopt;
  }
  ucred peer{};
  size = sizeof peer;
  if (::getsockopt(socket.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  return peer.uid;
}

std::optional<IpAddress> peer_address(const Descriptor& socket) {
  SocketAddress address;
  socklen_t size = sizeof address;
  std::vector<IpAddress> found;
  if (::getpeername(socket.fd(), &address.any, &size) == 0) collect_address(found, &address.any);
  return found.empty() ? std::nullopt : std::optional(found[0]);
}

bool peer_has_closed(const Descriptor& socket) {
  pollfd wanted{.fd = socket.fd(), .events = POLLRDHUP, .revents = 0};
  return socket.fd() < 0 || ::poll(&wanted, 1, 0) > 0;
}

}  // namespace paddock
