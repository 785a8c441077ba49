#pragma once

#include "operations/services.h"
#include "secrets/proxy.h"

namespace paddock {

// What the programs in a sandbox may ask of the gateway. The connection says which sandbox it is,
// so they need no credential.
GuestLinks::Amenities back_door(const Services& services, SecretProxy& proxy);

}  // namespace paddock
