#include "guest/network.h"

#include <arpa/inet.h>
#include <linux/netfilter_ipv4.h>
#include <sys/socket.h>

#include <array>

#include "base/undo.h"
#include "guest/proxy_request.h"
#include "wire/guest_protocol.h"
#include "wire/rpc.h"

namespace paddock::guest {
namespace {

constexpr int max_lookups = 128;

}  // namespace

Result<Fd> bind_loopback(int type, std::uint16_t port) {
  Fd socket(::socket(AF_INET, type | SOCK_CLOEXEC, 0));
  const sockaddr_in address{
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      (type == SOCK_STREAM && ::listen(socket.get(), SOMAXCONN) != 0)) {
    return os_error("listen on", "the sandbox's loopback");
  }
  return socket;
}

Network::Network(Uplink& uplink, Fd dns, Fd redirected, NoteSink add_note)
    : uplink_(uplink),
      dns_(std::move(dns)),
      redirected_(std::move(redirected)),
      add_note_(std::move(add_note)) {}

Task<> Network::serve_dns() {
  while (co_await dns_.readable()) {
    std::array<char, 512> packet{};
    sockaddr_in client{};
    socklen_t size = sizeof client;
    const ssize_t count = ::recvfrom(dns_.fd(), packet.data(), packet.size(), 0,
                                     reinterpret_cast<sockaddr*>(&client), &size);
    // A resolver asks again when its query is dropped.
    if (count <= 0 || lookups_ >= max_lookups) continue;
    if (auto query = parse_dns_query({packet.data(), static_cast<std::size_t>(count)})) {
      spawn(answer(std::move(*query), client));
    }
  }
}

Task<std::string> Network::address_answer(DnsQuery query) {
  std::uint32_t address = INADDR_LOOPBACK;
  DnsStatus status = DnsStatus::ok;
  if (query.name != "localhost" && !query.name.ends_with(".localhost")) {
    if (!names_.knows(query.name)) status = co_await look_up(query.name);
    if (status == DnsStatus::ok) address = names_.address_of(query.name);
  }
  std::vector<std::string> records;
  if (status == DnsStatus::ok && query.type == dns_address_type)
    wire::append_u32(records.emplace_back(), address);
  co_return dns_answer(query, status, records);
}

Task<std::string> Network::records_answer(DnsQuery query) {
  ++lookups_;
  const Undo count_down([&] { --lookups_; });
  const auto channel = co_await uplink_.open();
  if (!channel) co_return dns_answer(query, DnsStatus::failure);
  const auto found = co_await wire::call(*channel, wire::FindRecords{query.name, query.type});
  if (!found) {
    const Code code = found.error().code;
    if (code == Code::denied) add_note_(found.error().text());
    co_return dns_answer(query, code == Code::denied || code == Code::not_found
                                    ? DnsStatus::no_such_name
                                    : DnsStatus::failure);
  }
  std::vector<std::string> records;
  for (const Bytes& record : *found) records.push_back(record.data);
  co_return dns_answer(query, DnsStatus::ok, records);
}

Task<> Network::answer(DnsQuery query, sockaddr_in client) {
  auto answering =
      wire::FindRecords::takes(query.type) ? records_answer(query) : address_answer(query);
  const std::string packet = co_await std::move(answering);
  ::sendto(dns_.fd(), packet.data(), packet.size(), 0, reinterpret_cast<const sockaddr*>(&client),
           sizeof client);
}

Task<DnsStatus> Network::look_up(std::string name) {
  if (name.ends_with(".arpa")) co_return DnsStatus::no_such_name;
  ++lookups_;
  const Undo count_down([&] { --lookups_; });

  const auto channel = co_await uplink_.open();
  if (!channel) co_return DnsStatus::failure;
  const auto found = co_await wire::call(*channel, wire::LookUp{name});
  if (!found) co_return DnsStatus::failure;
  co_return *found ? DnsStatus::ok : DnsStatus::no_such_name;
}

Task<> Network::serve_tcp(bool by_proxy) {
  while (Fd client = co_await redirected_.accept()) {
    ++connections_;
    spawn(carry(std::make_shared<Descriptor>(std::move(client)), by_proxy));
    // Past the limit, connections wait in the kernel's queue.
    while (connections_ >= wire::max_outbound_connections) co_await connection_ended_.wait();
  }
}

Task<Result<std::shared_ptr<wire::Channel>>> Network::dial_for(const Descriptor& client) {
  sockaddr_in original{};
  socklen_t size = sizeof original;
  if (::getsockopt(client.fd(), SOL_IP, SO_ORIGINAL_DST, &original, &size) != 0) {
    co_return os_error("find", "where a connection was going");
  }
  std::array<char, INET_ADDRSTRLEN> literal{};
  ::inet_ntop(AF_INET, &original.sin_addr, literal.data(), literal.size());
  const wire::Dial request{
      .host = names_.name_at(ntohl(original.sin_addr.s_addr)).value_or(literal.data()),
      .port = ntohs(original.sin_port)};

  co_return co_await dial(request);
}

Task<Result<std::shared_ptr<wire::Channel>>> Network::dial_as_asked(Descriptor& client) {
  const Alarm time_limit(after(5min), [&] { client.abort(); });
  std::string bytes;
  while (bytes.find("\r\n\r\n") == std::string::npos && bytes.size() < chunk_bytes) {
    if ((co_await client.read(bytes, chunk_bytes)).value_or(0) == 0) co_return nullptr;
  }
  const auto request = parse_proxy_request(bytes);
  if (!request) co_return nullptr;
  const auto channel = co_await dial(request->to);
  if (!channel) co_return channel;
  if (request->tunnels) std::ignore = co_await client.write("HTTP/1.1 200 OK\r\n\r\n");
  std::ignore = co_await (*channel)->write(request->onward);
  co_return channel;
}

Task<Result<std::shared_ptr<wire::Channel>>> Network::dial(wire::Dial request) {
  auto channel = co_await uplink_.open();
  if (!channel) co_return channel;
  CO_RETURN_IF_ERROR(co_await wire::call(*channel, request));
  co_return channel;
}

Task<> Network::carry(std::shared_ptr<Descriptor> client, bool by_proxy) {
  const Undo count_down([&] {
    --connections_;
    connection_ended_.notify();
  });
  auto dialling = by_proxy ? dial_as_asked(*client) : dial_for(*client);
  const auto channel = co_await std::move(dialling);
  if (channel && !*channel) co_return;
  if (channel) co_return co_await splice(client, *channel);
  // The note comes first, so that it is there when the command fails.
  add_note_(channel.error().text());
  client->abort();
}

}  // namespace paddock::guest
