#pragma once

// A process in a container as a stream: its standard input and output.

#include <memory>

#include "base/stream.h"

namespace paddock {

// After Docker's upgrade. Its output comes in frames with a head of eight bytes.
std::shared_ptr<Stream> docker_exec_stream(std::shared_ptr<Stream> connection);
// After the WebSocket handshake for v5.channel.k8s.io. The first byte of each message names a
// stream. Reading fails if the process does.
std::shared_ptr<Stream> kubernetes_exec_stream(std::shared_ptr<Stream> connection);

}  // namespace paddock
