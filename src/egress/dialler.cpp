#include "egress/dialler.h"

#include <fmt/core.h>

#include "base/text.h"
#include "net/sockets.h"

namespace paddock {

Task<Result<std::vector<IpAddress>>> Dialler::look_up(EgressClient& client, std::string name) {
  const auto turn = co_await client.lookups.acquire();
  co_return co_await resolvers_.run([&] { return resolve(name); });
}

Task<Result<bool>> Dialler::name_exists(EgressClient& client, std::string name) {
  const auto normal = normal_host_name(name);
  if (!normal) co_return false;
  if (*normal == gateway_machine_name || !client.policy.judge_name(*normal, std::nullopt)) {
    co_return true;
  }
  const auto addresses = co_await look_up(client, *normal);
  if (!addresses && addresses.error().code != Code::not_found) co_return addresses.error();
  co_return addresses.has_value();
}

Task<Result<std::vector<IpAddress>>> Dialler::permitted(EgressClient& client, std::string host,
                                                        std::uint16_t port) {
  const auto literal = IpAddress::parse(host == gateway_machine_name ? "127.0.0.1" : host);
  Result<std::vector<IpAddress>> addresses;
  std::string name;
  if (literal) {
    addresses->push_back(*literal);
  } else {
    name = normal_host_name(host).value_or("");
    if (name.empty()) co_return Error{Code::invalid_argument, "that is not a host name", {}};
    if (auto judged = client.policy.judge_name(name, port); !judged) co_return judged.error();
    addresses = co_await look_up(client, name);
    if (!addresses) co_return addresses;
  }

  const auto own = own_addresses();
  if (!own) co_return own.error();
  Result<> refusal;
  std::erase_if(*addresses, [&](const IpAddress& address) {
    const auto judged = client.policy.judge({name, address, port}, *own);
    if (refusal) refusal = judged;
    return !judged;
  });
  if (addresses->empty() && !refusal) co_return refusal.error();
  co_return addresses;
}

Task<Result<std::shared_ptr<Descriptor>>> Dialler::dial(EgressClient& client, std::string host,
                                                        std::uint16_t port) {
  const std::string where = HostPort{one_line(host, 253), port}.text();
  const auto addresses = co_await permitted(client, host, port);
  if (!addresses) {
    const char* outcome = addresses.error().code == Code::denied ? "was blocked" : "failed";
    co_return addresses.error().during(fmt::format("A connection to {} {}", where, outcome));
  }
  auto socket = co_await connect_tcp(*addresses, port);
  if (!socket) co_return socket.error().during(fmt::format("A connection to {} failed", where));
  co_return socket;
}

}  // namespace paddock
