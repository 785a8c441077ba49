#pragma once

#include "accounts/caller.h"
#include "egress/dialler.h"
#include "sandboxes/hosts.h"
#include "sandboxes/profile.h"
#include "sandboxes/record.h"
#include "sandboxes/sandbox.h"
#include "wire/mux.h"

namespace paddock {

using Link = std::shared_ptr<wire::Mux>;

inline constexpr auto gateway_name = "gateway.paddock.internal";

// The gateway's connections to guests. What a guest may do follows from its connection, never
// from what it says of itself.
class GuestLinks {
 public:
  GuestLinks(Hosts& hosts, const Profiles& profiles) : hosts_(hosts), profiles_(profiles) {}

  // What the gateway itself offers to the programs in a sandbox. Set it before any link is opened.
  struct Amenities {
    StringMap environment;
    // Serves a connection that the sandbox with that id has made to `gateway_name`.
    std::function<void(const std::string&, Fd)> serve;
    // Gives the sandbox's end of a connection that it has made to the outside.
    std::function<Result<std::shared_ptr<Stream>>(const std::string&, HostPort,
                                                  std::shared_ptr<Descriptor>)>
        intercept;
    std::function<void(const SandboxPtr&)> on_setup;
    // Whether a sandbox of that person's may be launched with these variables.
    std::function<Result<>(const Caller&, const StringMap&)> check_standing;
    // Is told of each connection to the outside, by the sandbox's id and the address.
    std::function<void(const std::string&, std::string_view, const Result<>&)> on_dial;
  };
  Amenities amenities;
  Dialler dialler;

  [[nodiscard]] Result<> check_launch(const SandboxRecord& record) const {
    return amenities.check_standing({record.workspace, record.owner}, environment_of(record));
  }

  // What every command of the sandbox starts with.
  [[nodiscard]] StringMap environment_of(const SandboxRecord& record) const;

  // Connects to the record's machine, tells its guest who it is, and serves it the network.
  Task<Result<Link>> open(SandboxRecord record);

  // After the profiles have changed. Connections that are open stay so.
  void renew_policies();

  static Task<Result<>> quiesce(Link link);
  // Closes the link if the guest does not answer properly.
  Task<Result<>> resume(Link link, SandboxRecord record) const;

 private:
  class NetworkService;
  std::shared_ptr<NetworkService> network_of(const SandboxRecord& record);

  Hosts& hosts_;
  const Profiles& profiles_;

  // By sandbox, not by link, so that a guest gains nothing by dropping its stream.
  std::map<std::string, std::weak_ptr<NetworkService>> networks_;
};

}  // namespace paddock
