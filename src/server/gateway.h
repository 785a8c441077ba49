#pragma once

#include "hosts/operator/link.h"
#include "net/tls.h"
#include "server/settings.h"

namespace paddock {

// What root prepares for the unprivileged gateway.
struct GatewayStart {
  Settings settings;
  std::string folder;  // Its own part of the state.
  std::optional<TlsContext> tls;
  std::string url;  // Where it is reached from this machine.
  std::string first_key;
  std::string vault_key;
  // Made while the files of trusted authorities can still be read.
  TlsContext outward = TlsContext::for_client();
  std::vector<Fd> listeners;
  Fd backup_listener;
  OperatorLink link;
  Fd settings_lender;
  std::function<void()> on_ready;
};

// Wires the parts together and serves. A termination signal ends the process, and leaves sandboxes
// running. This returns only if the gateway cannot start.
Task<Error> run_gateway(GatewayStart start);

}  // namespace paddock
