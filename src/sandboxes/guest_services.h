#pragma once

#include "base/descriptor.h"
#include "base/fields.h"
#include "net/address.h"
#include "sandboxes/record.h"

namespace paddock {

// Inside a sandbox, this name leads to the gateway itself.
inline constexpr auto gateway_name = "gateway.paddock.internal";

// What a feature offers to the programs in a sandbox. It overrides what it needs, and is added to
// `GuestConnections` before any guest is connected.
class GuestServices {
 public:
  GuestServices() = default;
  GuestServices(const GuestServices&) = delete;
  GuestServices& operator=(const GuestServices&) = delete;
  virtual ~GuestServices() = default;

  // Variables for every command.
  [[nodiscard]] virtual StringMap variables(const SandboxRecord& /*record*/) const { return {}; }

  // A certificate that the sandbox must trust. Empty for none.
  virtual Task<Result<std::string>> authority_for(const SandboxRecord& /*record*/) { co_return ""; }

  // May take a connection that the sandbox has made to `gateway_name`, by moving from it.
  virtual void serve(const std::string& /*sandbox_id*/, Fd& /*connection*/) {}

  // May stand between the sandbox and a server that it has dialled. Gives the sandbox's end then,
  // and otherwise null.
  virtual Result<std::shared_ptr<Stream>> intercept(const std::string& /*sandbox_id*/,
                                                    const HostPort& /*to*/,
                                                    const std::shared_ptr<Descriptor>& /*server*/) {
    return nullptr;
  }
};

}  // namespace paddock
