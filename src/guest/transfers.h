#pragma once

#include "wire/file_protocol.h"
#include "wire/rpc.h"

// Files and folders of any size, in constant memory.
namespace paddock::guest {

Task<Result<wire::Moved>> send_file(wire::SendFile request, wire::Incoming& call);
Task<Result<wire::Moved>> send_tree(wire::SendTree request, wire::Incoming& call);
Task<Result<wire::Moved>> receive(wire::ReceiveFile request, Stream& body);
Task<Result<wire::Moved>> receive(wire::ReceiveTree request, Stream& body);

}  // namespace paddock::guest
