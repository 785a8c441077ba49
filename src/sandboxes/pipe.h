#pragma once

#include "wire/rpc.h"

namespace paddock {

using ByteSender = std::function<Task<Result<>>(wire::EventSink, std::stop_token)>;
using ByteReceiver = std::function<Task<Result<>>(Source)>;

// Runs both side by side, and gives the receiver what the sender puts in "data" events. If the
// sender fails, so does the receiver's source, and a cut-off archive never passes for a whole one.
Task<Result<>> pipe_bytes(ByteSender send, ByteReceiver receive);

}  // namespace paddock
