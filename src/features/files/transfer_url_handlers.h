#pragma once

#include "accounts/signer.h"
#include "dispatch/dispatcher.h"
#include "sandboxes/sandboxes.h"

namespace paddock {

void register_transfer_url_handlers(Dispatcher& dispatcher, Sandboxes& sandboxes,
                                    std::string public_url, const Signer& signer,
                                    Accounts& accounts);

}  // namespace paddock
