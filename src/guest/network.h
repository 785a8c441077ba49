#pragma once

#include <netinet/in.h>

#include <functional>

#include "base/descriptor.h"
#include "guest/dns.h"
#include "guest/uplink.h"
#include "wire/guest_protocol.h"

namespace paddock::guest {

// A socket on the sandbox's loopback: listening for SOCK_STREAM, bound for SOCK_DGRAM.
Result<Fd> bind_loopback(int type, std::uint16_t port);

// The sandbox's way out. The host redirects DNS and TCP to these sockets, and each connection goes
// on to the gateway under the name that was looked up.
class Network {
 public:
  using NoteSink = std::function<void(const std::string&)>;

  Network(Uplink& uplink, Fd dns, Fd redirected, NoteSink add_note);

  Task<> serve_dns();
  Task<> serve_tcp(bool by_proxy);

 private:
  Task<> answer(DnsQuery query, sockaddr_in client);
  Task<std::string> address_answer(DnsQuery query);
  Task<std::string> records_answer(DnsQuery query);
  Task<DnsStatus> look_up(std::string name);
  Task<> carry(std::shared_ptr<Descriptor> client, bool by_proxy);
  Task<Result<std::shared_ptr<wire::Channel>>> dial(wire::Dial request);
  Task<Result<std::shared_ptr<wire::Channel>>> dial_for(const Descriptor& client);
  Task<Result<std::shared_ptr<wire::Channel>>> dial_as_asked(Descriptor& client);

  Uplink& uplink_;
  Descriptor dns_;
  Descriptor redirected_;
  NoteSink add_note_;
  NameTable names_;
  int lookups_ = 0;
  int connections_ = 0;
  AsyncCondition connection_ended_;
};

}  // namespace paddock::guest
