#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <vector>

#include "base/clock.h"
#include "base/descriptor.h"
#include "net/address.h"

namespace paddock {

// A connection, with or without TLS on it.
struct Socket {
  std::shared_ptr<Descriptor> raw;
  std::shared_ptr<Stream> stream = raw;

  [[nodiscard]] bool secure() const { return stream != raw; }
};

// Adds the socket's address, if it is one of IP.
void collect_address(std::vector<IpAddress>& addresses, const sockaddr* socket);

// Blocks. IPv4 comes first, since a broken IPv6 route is common. `not_found` if there is no such
// name.
Result<std::vector<IpAddress>> resolve(const std::string& host);
// The addresses of this machine's interfaces.
Result<std::vector<IpAddress>> own_addresses();

Result<Fd> listen_tcp(const IpAddress& address, std::uint16_t port);
std::uint16_t bound_port(const Fd& socket);
// Replaces what is at `path`, which may be longer than a socket address holds.
Result<Fd> listen_unix(const std::string& path);

// Tries the addresses in order.
Task<Result<std::shared_ptr<Descriptor>>> connect_tcp(std::vector<IpAddress> addresses,
                                                      std::uint16_t port);
Result<std::shared_ptr<Descriptor>> connect_unix(const std::string& path);
// For a process without an event loop.
Result<Fd> connect_unix_blocking(const std::string& path);

// The user at the other end of a Unix socket. Empty for any other socket.
std::optional<uid_t> peer_user(const Descriptor& socket);
// Empty for a Unix socket.
std::optional<IpAddress> peer_address(const Descriptor& socket);

bool peer_has_closed(const Descriptor& socket);

}  // namespace paddock
