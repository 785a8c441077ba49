#pragma once

// SIGHUP makes the gateway take up the profiles in its settings file, and its TLS certificate. Only
// root may be able to read those, so the operator reads them: those files alone, whenever a byte
// comes.

#include "net/tls.h"
#include "server/metrics.h"
#include "server/settings.h"

namespace paddock {

// As root.
Result<TlsContext> load_tls(const TlsFiles& files);

// In the operator. `file` is as for `read_settings_file`, and `tls` what it said at the start.
Task<> lend_settings(Fd socket, std::string file, std::optional<TlsFiles> tls);

// In the gateway, for ever. `tls` must live as long.
Task<> reload_on_hang_up(Fd socket, Sandboxes& sandboxes, GatewayMetrics& metrics,
                         std::optional<TlsContext>& tls);

}  // namespace paddock
