#pragma once

#include "api/secrets.h"
#include "features/secrets/vault.h"
#include "wire/guest_protocol.h"

namespace paddock {

// Changes a job so that it gets `secret.value` by `mode`. For the proxy, that value is a
// placeholder. The job must have a lease. Pure.
Result<> deliver(wire::RunJob& job, const Secret& secret, SecretMode mode);

}  // namespace paddock
