#pragma once

#include "api/environments.h"
#include "dispatch/dispatcher.h"
#include "features/secrets/vault.h"

namespace paddock {

void register_environment_handlers(Dispatcher& dispatcher, Vault& vault,
                                   Collection<Environment>& environments);

}  // namespace paddock
