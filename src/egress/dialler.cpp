#include "egress/dialler.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "crypto/base64.h"
#include "egress/resolver.h"
#include "net/sockets.h"

namespace paddock {

Result<UpstreamProxy> UpstreamProxy::parse(std::string_view url) {
  constexpr std::string_view scheme = "http://";
  const auto rest = url.starts_with(scheme)
                        ? url.substr(scheme.size(), url.find_last_not_of('/') + 1 - scheme.size())
                        : "";
  const auto at = rest.rfind('@');
  const auto place = HostPort::parse(rest.substr(at + 1));
  const auto credentials =
      Target::parse("/" + std::string(rest.substr(0, at == std::string_view::npos ? 0 : at)));
  if (place && place->port && credentials)
    return UpstreamProxy{*place, credentials->segments.empty() ? "" : credentials->segments[0]};
  return Error{
      Code::invalid_argument, "that is not a proxy's URL",
      "Write it like http://proxy.example.com:3128, with USER:PASSWORD@ if it needs that."};
}

Task<Result<std::shared_ptr<Descriptor>>> Dialler::through(UpstreamProxy via, EgressClient& client,
                                                           HostPort to) {
  const auto addresses = co_await look_up(client, via.place.host);
  if (!addresses) co_return addresses.error();
  auto socket = co_await connect_tcp(*addresses, via.place.port.value_or(0));
  if (!socket) co_return socket;
  const Alarm time_limit(after(30s), [&] { (*socket)->abort(); });
  const auto signs_in = via.credentials.empty()
                            ? ""
                            : "Proxy-Authorization: Basic " + to_base64(via.credentials) + "\r\n";
  auto done = co_await (*socket)->write(
      fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", to.text(), signs_in));
  // Byte by byte, since what follows the head is the server's.
  std::string head;
  while (done && !head.ends_with("\r\n\r\n") && head.size() < 16'384)
    done = co_await fill(**socket, head, head.size() + 1);
  if (done && head.ends_with("\r\n\r\n") && head.find(" 2") == 8) co_return socket;
  co_return Error{Code::unavailable,
                  "the upstream proxy answered " + quote(head.substr(0, head.find('\r'))),
                  "Check gateway.upstream_proxy."};
}

Task<Result<std::vector<IpAddress>>> Dialler::look_up(EgressClient& client, std::string name) {
  const auto permit = co_await client.lookups.acquire();
  co_return co_await look_up_addresses(std::move(name));
}

Task<Result<bool>> Dialler::name_exists(EgressClient& client, std::string name) const {
  const auto normal = normal_host_name(name);
  if (!normal) co_return false;
  if (proxy || *normal == gateway_machine_name ||
      !client.policy.judge_name(*normal, std::nullopt)) {
    co_return true;
  }
  const auto addresses = co_await look_up(client, *normal);
  if (!addresses && addresses.error().code != Code::not_found) co_return addresses.error();
  co_return addresses.has_value();
}

Task<Result<std::vector<std::string>>> Dialler::find_records(EgressClient& client, std::string name,
                                                             int type) {
  const auto normal = normal_host_name(name);
  if (!normal) co_return Error{Code::not_found, "that is not a host name", {}};
  // Two labels at most, or they could carry any amount of data past the rules.
  std::string host = *normal;
  for (int label = 0; label < 2 && host.starts_with('_'); ++label)
    host.erase(0, host.find('.') + 1);
  if (auto judged = client.policy.judge_name(host, std::nullopt); !judged)
    co_return judged.error().during(fmt::format("A lookup of {} was blocked", *normal));
  const auto permit = co_await client.lookups.acquire();
  co_return co_await look_up_records(*normal, type);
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
    CO_RETURN_IF_ERROR(client.policy.judge_name(name, port));
    addresses = co_await look_up(client, name);
    if (!addresses && proxy) co_return std::vector<IpAddress>();
    if (!addresses) co_return addresses;
  }

  const auto own = own_addresses_.current();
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
  const auto is_public = [this](const IpAddress& address) {
    return special_kind(address, own_addresses_.current().value_or(std::vector<IpAddress>()))
        .empty();
  };
  auto connecting = proxy && std::ranges::all_of(*addresses, is_public)
                        ? through(*proxy, client, {host, port})
                        : connect_tcp(*addresses, port);
  auto socket = co_await std::move(connecting);
  if (!socket) co_return socket.error().during(fmt::format("A connection to {} failed", where));
  co_return socket;
}

}  // namespace paddock
