#include "egress/resolver.h"

#include <ares.h>
#include <arpa/nameser.h>
#include <fmt/core.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>

#include <array>

#include "base/descriptor.h"
#include "base/text.h"
#include "base/undo.h"
#include "net/sockets.h"

namespace paddock {
namespace {

// One lookup. It has a channel of its own, so that it sees today's resolv.conf and waits for no
// other.
class Lookup {
 public:
  Lookup() {
    ares_options options{};
    options.sock_state_cb = &Lookup::watch_socket;
    options.sock_state_cb_data = this;
    watch_socket(this, timer_.get(), 1, 0);
    const bool can_wait = events_.fd() >= 0 && timer_;
    const int started =
        can_wait ? ::ares_init_options(&channel, &options, ARES_OPT_SOCK_STATE_CB) : ARES_ENOMEM;
    if (started != ARES_SUCCESS) status = started;
  }
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  ~Lookup() {
    if (channel != nullptr) ::ares_destroy(channel);
  }

  // Until a callback has set the status, which it gives.
  Task<int> finish() {
    while (!status) {
      timeval longest{.tv_sec = 1};
      timeval shorter{};
      const timeval* wait = ::ares_timeout(channel, &longest, &shorter);
      const itimerspec once{.it_value = {wait->tv_sec, (wait->tv_usec * 1000) + 1}};
      ::timerfd_settime(timer_.get(), 0, &once, nullptr);
      co_await events_.readable();

      epoll_event event{};
      ::epoll_wait(events_.fd(), &event, 1, 0);
      const auto if_has = [&](std::uint32_t kinds) {
        return (event.events & kinds) != 0 ? event.data.fd : ARES_SOCKET_BAD;
      };
      ::ares_process_fd(channel, if_has(EPOLLIN | EPOLLERR | EPOLLHUP), if_has(EPOLLOUT));
    }
    co_return *status;
  }

  ares_channel channel = nullptr;
  std::optional<int> status;
  std::vector<IpAddress> addresses;
  std::vector<unsigned char> packet;

 private:
  static void watch_socket(void* lookup, ares_socket_t socket, int reading, int writing) {
    const int events = static_cast<Lookup*>(lookup)->events_.fd();
    epoll_event wanted{(reading != 0 ? EPOLLIN : 0U) | (writing != 0 ? EPOLLOUT : 0U),
                       {.fd = socket}};
    ::epoll_ctl(events, EPOLL_CTL_DEL, socket, nullptr);
    if (wanted.events != 0) ::epoll_ctl(events, EPOLL_CTL_ADD, socket, &wanted);
  }

  Descriptor events_{Fd(::epoll_create1(EPOLL_CLOEXEC))};
  Fd timer_{::timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)};
};

void take_addresses(void* data, int status, int /*timeouts*/, ares_addrinfo* found) {
  Lookup& lookup = *static_cast<Lookup*>(data);
  lookup.status = status;
  if (found == nullptr) return;
  for (const int family : {AF_INET, AF_INET6}) {
    for (const ares_addrinfo_node* node = found->nodes; node != nullptr; node = node->ai_next) {
      if (node->ai_family == family) collect_address(lookup.addresses, node->ai_addr);
    }
  }
  ::ares_freeaddrinfo(found);
}

// NOLINTNEXTLINE(readability-non-const-parameter): c-ares gives the signature.
void take_packet(void* data, int status, int /*timeouts*/, unsigned char* packet, int size) {
  Lookup& lookup = *static_cast<Lookup*>(data);
  lookup.status = status;
  if (status == ARES_SUCCESS) lookup.packet.assign(packet, packet + size);
}

// Empty if it is malformed.
std::string data_of(const ns_msg& message, const ns_rr& record) {
  const std::string_view data(reinterpret_cast<const char*>(record.rdata), record.rdlength);
  if (record.type == ns_t_txt) return std::string(data);
  // A priority, and for a service also a weight and a port, stand before the name.
  const std::size_t numbers = record.type == ns_t_srv ? 6 : 2;
  std::array<unsigned char, NS_MAXCDNAME> name{};
  if (data.size() <= numbers ||
      ::ns_name_unpack(ns_msg_base(message), ns_msg_end(message), record.rdata + numbers,
                       name.data(), name.size()) < 0)
    return "";
  std::size_t length = 0;
  while (name.at(length) != 0) length += 1 + name.at(length);
  return std::string(data.substr(0, numbers)).append(name.begin(), name.begin() + length + 1);
}

}  // namespace

Task<Result<std::vector<IpAddress>>> look_up_addresses(std::string name) {
  Lookup lookup;
  const ares_addrinfo_hints hints{
      .ai_flags = ARES_AI_NOSORT, .ai_family = AF_UNSPEC, .ai_socktype = SOCK_STREAM};
  if (!lookup.status)
    ::ares_getaddrinfo(lookup.channel, name.c_str(), nullptr, &hints, &take_addresses, &lookup);
  const int status = co_await lookup.finish();
  if (status == ARES_SUCCESS && !lookup.addresses.empty()) co_return lookup.addresses;
  const bool is_unknown =
      status == ARES_ENOTFOUND || status == ARES_ENODATA || status == ARES_SUCCESS;
  co_return Error{is_unknown ? Code::not_found : Code::unavailable,
                  fmt::format("cannot resolve {}: {}", name,
                              ::ares_strerror(is_unknown ? ARES_ENOTFOUND : status)),
                  "Check the name."};
}

Task<Result<std::vector<std::string>>> look_up_records(std::string name, int type) {
  Lookup lookup;
  if (!lookup.status)
    ::ares_query(lookup.channel, name.c_str(), ns_c_in, type, &take_packet, &lookup);
  const int status = co_await lookup.finish();
  std::vector<std::string> records;
  if (status == ARES_ENODATA) co_return records;
  if (status == ARES_ENOTFOUND)
    co_return Error{Code::not_found, "there is no name " + quote(name), {}};

  const Error failure{Code::unavailable, "the resolver gave no answer for " + quote(name),
                      "Try again."};
  ns_msg message{};
  const auto size = static_cast<int>(lookup.packet.size());
  if (status != ARES_SUCCESS || ::ns_initparse(lookup.packet.data(), size, &message) != 0)
    co_return failure;
  for (int index = 0; index < ns_msg_count(message, ns_s_an); ++index) {
    ns_rr record{};
    if (::ns_parserr(&message, ns_s_an, index, &record) != 0) co_return failure;
    if (record.type != type) continue;  // An alias on the way.
    if (std::string data = data_of(message, record); !data.empty())
      records.push_back(std::move(data));
  }
  co_return records;
}

}  // namespace paddock
