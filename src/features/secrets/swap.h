#pragma once

#include "api/secrets.h"
#include "features/secrets/leases.h"
#include "net/http.h"

namespace paddock {

// Puts values in place of placeholders, also inside Basic credentials, if they are for `to`. Gives
// every form in which a value now stands there, for masking. Pure.
Result<Strings> swap_placeholders(http::Headers& headers,
                                  const std::map<std::string, Secret>& secrets, const HostPort& to);

}  // namespace paddock
