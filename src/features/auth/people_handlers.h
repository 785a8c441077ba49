#pragma once

#include "dispatch/dispatcher.h"
#include "features/auth/invitations.h"
#include "features/connections/broker.h"

namespace paddock {

void register_people_handlers(Dispatcher& dispatcher, std::string public_url, Vault& vault,
                              Accounts& accounts, Broker& broker, Invitations& invitations);

}  // namespace paddock
