#pragma once

#include <thread>

#include "api/caller.h"
#include "base/workers.h"
#include "egress/dialler.h"
#include "sandboxes/guest_services.h"
#include "sandboxes/hosts.h"
#include "sandboxes/profile.h"
#include "sandboxes/record.h"
#include "sandboxes/registry.h"
#include "sandboxes/sandbox.h"
#include "wire/guest_protocol.h"
#include "wire/mux.h"

namespace paddock {

using GuestConnection = std::shared_ptr<wire::Mux>;

// The gateway's connections to guests. What a guest may do follows from its connection, never
// from what it says of itself.
class GuestConnections {
 public:
  GuestConnections(Hosts& hosts, const Profiles& profiles, const Registry& registry)
      : hosts_(hosts), profiles_(profiles), registry_(registry) {}

  void add_services(GuestServices& services) { services_.push_back(&services); }

  Dialler dialler;

  // Whether the sandbox may be launched with the variables that it would have.
  [[nodiscard]] Result<> check_launch(const SandboxRecord& record) const;

  // What every command of the sandbox starts with.
  [[nodiscard]] StringMap environment_of(const SandboxRecord& record) const;

  // Connects to the record's instance, tells its guest who it is, and serves it the network.
  Task<Result<GuestConnection>> open(SandboxRecord record);

  // After the profiles have changed. Connections that are open stay so.
  void renew_policies();
  // After the sandbox's own rules have changed. Connections that they now refuse are cut.
  void enforce_rules(const SandboxRecord& record);

  // Those of its variables that the sandbox it was copied from, or its template, may have lacked.
  [[nodiscard]] StringMap particular_variables(const SandboxRecord& record) const;

  static Task<Result<>> quiesce(GuestConnection guest, wire::Quiesce request);
  // Closes the link if the guest does not answer properly.
  Task<Result<wire::Resume::Reply>> resume(GuestConnection guest, SandboxRecord record) const;

 private:
  class NetworkService;
  std::shared_ptr<NetworkService> network_of(const SandboxRecord& record);

  Workers stream_workers_{std::clamp(std::thread::hardware_concurrency(), 2U, 16U)};
  Hosts& hosts_;
  const Profiles& profiles_;
  const Registry& registry_;
  std::vector<GuestServices*> services_;

  // By sandbox, not by link, so that a guest gains nothing by dropping its stream.
  std::map<std::string, std::weak_ptr<NetworkService>> networks_;
};

}  // namespace paddock
