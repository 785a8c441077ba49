#include "guest/ports.h"

#include <fmt/core.h>
#include <netinet/in.h>

#include "base/descriptor.h"
#include "base/files.h"

namespace paddock::guest {
namespace {

Task<std::shared_ptr<Descriptor>> try_connect(int family, std::uint16_t port) {
  const sockaddr_in four{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const sockaddr_in6 six{
      .sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = in6addr_loopback};
  Fd fd(::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const int status =
      family == AF_INET ? ::connect(fd.get(), reinterpret_cast<const sockaddr*>(&four), sizeof four)
                        : ::connect(fd.get(), reinterpret_cast<const sockaddr*>(&six), sizeof six);
  if (status != 0 && errno != EINPROGRESS) co_return nullptr;
  auto socket = std::make_shared<Descriptor>(std::move(fd));
  const int error = co_await socket->connected(30s);
  co_return error == 0 ? socket : nullptr;
}

}  // namespace

bool is_listening(std::int64_t port) {
  // The port in hexadecimal, a peer of zeros, and the state. Listeners come first.
  for (const auto& [file, zeros] :
       {std::pair("/proc/net/tcp", 8), std::pair("/proc/net/tcp6", 32)}) {
    const auto line = fmt::format(":{:04X} {}:0000 0A ", port, std::string(zeros, '0'));
    if (read_file(file, 256 * kib).value_or("").find(line) != std::string::npos) return true;
  }
  return false;
}

Task<Result<Empty>> connect_to_port(wire::ConnectPort request, wire::Incoming& call) {
  const Deadline deadline = after(Milliseconds(request.wait_ms));
  while (true) {
    // "localhost" is either one, depending on the server.
    for (const int family : {AF_INET, AF_INET6}) {
      call.tunnel = co_await try_connect(family, static_cast<std::uint16_t>(request.port));
      if (call.tunnel) co_return Empty{};
    }
    if (Clock::now() >= deadline || call.channel->closed()) break;
    co_await sleep_for(25ms);
  }
  co_return Error{Code::not_found, fmt::format("nothing listens on port {}", request.port), {}};
}

}  // namespace paddock::guest
