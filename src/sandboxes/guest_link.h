#pragma once

#include "egress/dialler.h"
#include "sandboxes/profile.h"
#include "sandboxes/record.h"
#include "wire/mux.h"

namespace paddock {

using Link = std::shared_ptr<wire::Mux>;

// The gateway's connections to guests. What a guest may do follows from its connection, never
// from what it says of itself.
class GuestLinks {
 public:
  GuestLinks(Host& host, const Profiles& profiles) : host_(host), profiles_(profiles) {}

  // Connects to the record's machine, tells its guest who it is, and serves it the network.
  Task<Result<Link>> open(SandboxRecord record);

  static Task<Result<>> quiesce(Link link);
  // Closes the link if the guest does not answer properly.
  Task<Result<>> resume(Link link, SandboxRecord record);

 private:
  class NetworkService;
  std::shared_ptr<NetworkService> network_of(const SandboxRecord& record);

  Host& host_;
  const Profiles& profiles_;
  Dialler dialler_;
  // By sandbox, not by link, so that a guest gains nothing by dropping its stream.
  std::map<std::string, std::weak_ptr<NetworkService>> networks_;
};

}  // namespace paddock
