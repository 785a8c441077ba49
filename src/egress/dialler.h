#pragma once

#include "base/descriptor.h"
#include "base/loop.h"
#include "egress/own_addresses.h"
#include "egress/policy.h"
#include "net/url.h"

namespace paddock {

// A policy, and a bound on the lookups that one sandbox has under way.
struct EgressClient {
  EgressPolicy policy;
  Semaphore lookups{4};
};

// A company's HTTP proxy.
struct UpstreamProxy {
  HostPort place;
  std::string credentials;  // USER:PASSWORD, or empty.

  static Result<UpstreamProxy> parse(std::string_view url);
};

// The one way out. It connects to the very address that it judged, so a name cannot change between.
class Dialler {
 public:
  // Public destinations are then reached through it, by name, and a name that does not resolve here
  // is left to it.
  std::optional<UpstreamProxy> proxy;

  // A name that the policy refuses counts as existing, unasked: the connection that follows is
  // then refused with its port in the explanation.
  Task<Result<bool>> name_exists(EgressClient& client, std::string name) const;

  // Of a service's name, such as _mongodb._tcp.HOST, it is HOST that the policy must allow.
  static Task<Result<std::vector<std::string>>> find_records(EgressClient& client, std::string name,
                                                             int type);

  // An error says what was dialled and why it failed, for a command's note.
  Task<Result<std::shared_ptr<Descriptor>>> dial(EgressClient& client, std::string host,
                                                 std::uint16_t port);

 private:
  static Task<Result<std::vector<IpAddress>>> look_up(EgressClient& client, std::string name);
  Task<Result<std::vector<IpAddress>>> permitted(EgressClient& client, std::string host,
                                                 std::uint16_t port);

  static Task<Result<std::shared_ptr<Descriptor>>> through(UpstreamProxy via, EgressClient& client,
                                                           HostPort to);

  OwnAddresses own_addresses_;
};

}  // namespace paddock
