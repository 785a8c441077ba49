#include "hosts/local/network.h"

#include <arpa/inet.h>
#include <fmt/core.h>
#include <linux/rtnetlink.h>
#include <linux/veth.h>
#include <net/if.h>
#include <net/route.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include <bit>
#include <functional>
#include <thread>

#include "base/files.h"
#include "base/text.h"
#include "os/process.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

// These are never routed, so they hide no real host.
constexpr auto own_address = "198.19.0.2";
constexpr auto router_address = "198.19.0.1";

// Setting a socket's mark takes a capability that the sandbox lacks, so only we reach the guest.
constexpr int operator_mark = 1;

sockaddr socket_address(const char* text, std::uint16_t port = 0) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port)};
  ::inet_pton(AF_INET, text, &address.sin_addr);
  return std::bit_cast<sockaddr>(address);
}

// On a thread of its own, which takes the namespaces with it when it ends.
template <class Work>
std::invoke_result_t<Work> inside(const Fd& process, Work work) {
  std::invoke_result_t<Work> result;
  std::thread([&] {
    const bool entered = ::setns(process.get(), CLONE_NEWNET | CLONE_NEWUTS) == 0;
    result = entered ? work() : os_error("enter", "the sandbox's network");
  }).join();
  return result;
}

template <class Struct>
std::string bytes_of_struct(const Struct& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string link_attribute(std::uint16_t type, std::string payload) {
  const rtattr head{static_cast<std::uint16_t>(RTA_LENGTH(payload.size())), type};
  payload.resize(RTA_ALIGN(payload.size()));
  return bytes_of_struct(head) + payload;
}

// A veth pair, since not every kernel has dummy interfaces. Nothing answers ARP at the other end.
Result<> make_ethernet() {
  const auto link = [](std::string name) {
    const std::string one_queue = bytes_of_struct(std::uint32_t{1});
    return bytes_of_struct(ifinfomsg{}) + link_attribute(IFLA_IFNAME, std::move(name) + '\0') +
           link_attribute(IFLA_NUM_TX_QUEUES, one_queue) +
           link_attribute(IFLA_NUM_RX_QUEUES, one_queue);
  };
  const std::string peer =
      link_attribute(IFLA_INFO_DATA, link_attribute(VETH_INFO_PEER, link("gateway")));
  const std::string body =
      link("eth0") + link_attribute(IFLA_LINKINFO, link_attribute(IFLA_INFO_KIND, "veth") + peer);
  const nlmsghdr head{.nlmsg_len = static_cast<std::uint32_t>(NLMSG_LENGTH(body.size())),
                      .nlmsg_type = RTM_NEWLINK,
                      .nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL};
  const Fd socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  RETURN_IF_ERROR(write_all(socket.get(), bytes_of_struct(head) + body, "the sandbox's network"));
  std::pair<nlmsghdr, nlmsgerr> answer{};
  if (::recv(socket.get(), &answer, sizeof answer, 0) > 0) errno = -answer.second.error;
  return errno == 0 ? Result<>()
                    : os_error("make", "the sandbox's eth0", "Load the kernel module veth.");
}

Result<> make_interfaces() {
  // IPv6 has no way out, so only the loopback has such an address.
  std::ignore = write_control("/proc/sys/net/ipv6/conf/default/addr_gen_mode", "1");
  RETURN_IF_ERROR(make_ethernet());
  const Fd socket(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  for (ifreq up :
       {ifreq{.ifr_ifrn = {"lo"}}, ifreq{.ifr_ifrn = {"gateway"}}, ifreq{.ifr_ifrn = {"eth0"}}}) {
    up.ifr_flags = IFF_UP | IFF_NOARP;
    if (::ioctl(socket.get(), SIOCSIFFLAGS, &up) != 0)
      return os_error("set up", "the sandbox's network");
  }
  ifreq address{.ifr_ifrn = {"eth0"}};
  address.ifr_addr = socket_address(own_address);  // Its class gives it the mask /24.
  rtentry route{.rt_dst = socket_address("0.0.0.0"),
                .rt_gateway = socket_address(router_address),
                .rt_genmask = socket_address("0.0.0.0"),
                .rt_flags = RTF_UP | RTF_GATEWAY};
  if (::ioctl(socket.get(), SIOCSIFADDR, &address) != 0 ||
      ::ioctl(socket.get(), SIOCADDRT, &route) != 0)
    return os_error("set up", "the sandbox's network");
  return {};
}

bool is_outbound(const Fd& socket) {
  int protocol = 0;
  socklen_t size = sizeof protocol;
  ::getsockopt(socket.get(), SOL_SOCKET, SO_PROTOCOL, &protocol, &size);
  sockaddr_in6 peer{};
  size = sizeof peer;
  if (protocol != IPPROTO_TCP ||
      ::getpeername(socket.get(), reinterpret_cast<sockaddr*>(&peer), &size) != 0)
    return false;

  // Only IPv4 has a route out, also in its mapped form.
  in_addr_t address = 0;
  if (peer.sin6_family == AF_INET)
    address = reinterpret_cast<const sockaddr_in*>(&peer)->sin_addr.s_addr;
  if (peer.sin6_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&peer.sin6_addr))
    address = peer.sin6_addr.s6_addr32[3];
  return address != 0 && ntohl(address) >> 24U != IN_LOOPBACKNET &&
         address != ::inet_addr(own_address);
}

// The traffic of containers arrives on their bridges.
std::string container_rules() {
  return fmt::format(R"(
table ip paddock {{
  chain forwarded {{
    type nat hook prerouting priority -110
    fib daddr oifname != "eth0" return
    udp dport 53 dnat to 127.0.0.1:{0}
    meta l4proto tcp dnat to 127.0.0.1:{1}
  }}
  chain inbound {{
    type filter hook input priority 0
    iifname != "lo" ip daddr 127.0.0.0/8 ct status & dnat == 0 drop
    iifname != "lo" tcp dport {2} drop
  }}
}})",
                     wire::guest_dns_port, wire::guest_redirect_port, wire::guest_stream_port);
}

std::string own_rules() {
  return fmt::format(R"(table ip paddock {{
    chain outbound {{
      type nat hook output priority -100
      ip daddr 127.0.0.0/8 return
      ip daddr {0} return
      oifname != {{ "eth0", "lo" }} return
      udp dport 53 redirect to :{1}
      meta l4proto tcp redirect to :{2}
    }}
    chain guard {{
      type filter hook output priority 0
      ip daddr 127.0.0.1 tcp dport {3} tcp flags syn meta mark != {4} reject with tcp reset
      oifname "eth0" ip daddr != 127.0.0.0/8 reject
    }}
  }})",
                     own_address, wire::guest_dns_port, wire::guest_redirect_port,
                     wire::guest_stream_port, operator_mark);
}

std::string rules(Confinement confinement) {
  return confinement == Confinement::allowing_containers ? own_rules() + container_rules()
                                                         : own_rules();
}

Result<> run_nft(const Fd& process, const std::string& script) {
  return run_command({.argv = {"nft", script}, .setup = {step::Enter{process.get(), CLONE_NEWNET}}},
                     1min);
}

void each_socket(pid_t id, const Fd& process, const std::function<void(const Fd&)>& visit) {
  const auto descriptors = open_file(fmt::format("/proc/{}/fd", id), O_DIRECTORY);
  if (!descriptors) return;
  for (const auto& name : list_folder(*descriptors)) {
    if (!read_link(*descriptors, name).starts_with("socket:")) continue;
    visit(Fd(static_cast<int>(
        ::syscall(SYS_pidfd_getfd, process.get(), parse_integer(name).value_or(-1), 0))));
  }
}

}  // namespace

Result<> make_network(const Fd& process, Confinement confinement) {
  RETURN_IF_ERROR(inside(process, &make_interfaces));
  if (confinement == Confinement::allowing_containers)
    RETURN_IF_ERROR(inside(
        process, [] { return write_control("/proc/sys/net/ipv4/conf/all/route_localnet", "1"); }));
  return {};
}

Result<> load_network_rules(const Fd& process, Confinement confinement) {
  return run_nft(process, rules(confinement));
}

// Not as `ss --kill` does it, which needs an option that kernels such as WSL's lack.
void cut_outbound_connections(pid_t id, const Fd& process) {
  each_socket(id, process, [](const Fd& socket) {
    const sockaddr nowhere{.sa_family = AF_UNSPEC};
    if (is_outbound(socket)) std::ignore = ::connect(socket.get(), &nowhere, sizeof nowhere);
  });
}

// One transaction, so the rules hold throughout.
Result<> unblock_network(const Fd& process, Confinement confinement) {
  return run_nft(process, "flush ruleset\n" + rules(confinement));
}

void release_connections(pid_t id, const Fd& process) {
  each_socket(id, process, [](const Fd& socket) {
    int repairing = 0;
    socklen_t size = sizeof repairing;
    const int off = TCP_REPAIR_OFF;
    if (::getsockopt(socket.get(), IPPROTO_TCP, TCP_REPAIR, &repairing, &size) == 0 &&
        repairing != 0)
      ::setsockopt(socket.get(), IPPROTO_TCP, TCP_REPAIR, &off, sizeof off);
  });
}

Result<Fd> connect_to_guest(const Fd& process, const std::string& hostname) {
  return inside(process, [&]() -> Result<Fd> {
    if (::sethostname(hostname.data(), hostname.size()) != 0) {
      return os_error("set", "the sandbox's host name");
    }
    Fd socket(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval limit{.tv_sec = 10, .tv_usec = 0};
    const sockaddr guest = socket_address("127.0.0.1", wire::guest_stream_port);
    if (::setsockopt(socket.get(), SOL_SOCKET, SO_MARK, &operator_mark, sizeof operator_mark) !=
            0 ||
        ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
        ::connect(socket.get(), &guest, sizeof guest) != 0) {
      return os_error("connect to", "the sandbox's guest");
    }
    return socket;
  });
}

}  // namespace paddock
