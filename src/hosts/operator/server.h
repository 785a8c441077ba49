#pragma once

#include "hosts/host.h"
#include "hosts/operator/link.h"

namespace paddock {

// The operator's end: performs the gateway's calls on `host`. When the gateway has gone, it
// finishes the changes that are under way and ends the process.
Task<> serve_operator(Host& host, OperatorLink link);
// The same for a gateway on another machine, but it returns, also if the gateway falls silent.
Task<Error> serve_gateway(Host& host, std::shared_ptr<Stream> stream);

}  // namespace paddock
