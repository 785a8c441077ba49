#pragma once

#include "base/descriptor.h"
#include "base/loop.h"
#include "base/workers.h"
#include "egress/policy.h"

namespace paddock {

// A policy, and a share of the resolver, so that one sandbox's slow names cannot stall the others.
struct EgressClient {
  EgressPolicy policy;
  Semaphore lookups{4};
};

// The one way out. It connects to the very address that it judged, so a name cannot change between.
class Dialler {
 public:
  // A name that the policy refuses counts as existing, unasked: the connection that follows is
  // then refused with its port in the explanation.
  Task<Result<bool>> name_exists(EgressClient& client, std::string name);

  // An error says what was dialled and why it failed, for a command's note.
  Task<Result<std::shared_ptr<Descriptor>>> dial(EgressClient& client, std::string host,
                                                 std::uint16_t port);

 private:
  Task<Result<std::vector<IpAddress>>> look_up(EgressClient& client, std::string name);
  Task<Result<std::vector<IpAddress>>> permitted(EgressClient& client, std::string host,
                                                 std::uint16_t port);

  Workers resolvers_{16};
};

}  // namespace paddock
