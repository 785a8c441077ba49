#pragma once

#include "api/connections.h"
#include "base/fields.h"
#include "net/address.h"
#include "os/process.h"

namespace paddock {

// Of its URL, with the port.
HostPort place_of(const ConnectionConfig& config);
// Whether its server is missing from the catalogue.
bool is_custom(const ConnectionConfig& config);

// By name, each with its url and auth.
const json::object& connection_catalogue();
// Fills in the defaults, and refuses choices that do not go together.
Result<ConnectionConfig> completed(ConnectionConfig config);

}  // namespace paddock
