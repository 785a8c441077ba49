#pragma once

#include "client/transfers.h"

namespace paddock::client {

// Makes the sandbox's branches refs/remotes/paddock/NAME/* of the repository in `local_path`. Git
// checks every object, and nothing but objects and those refs is written.
Task<Result<TransferView>> fetch_commits(Transfer transfer);

}  // namespace paddock::client
