#pragma once

#include "accounts/keyring.h"
#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_ssh_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes, const Keyring& keyring);

}  // namespace paddock
