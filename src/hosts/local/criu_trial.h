#pragma once

#include "hosts/local/instances.h"

namespace paddock {

// Whether this CRIU on this kernel can be trusted with memory: an instance with nothing but the
// guest, an open TCP connection and a lock such as SQLite takes is stopped and started again.
// A pass is remembered in the file `record` until the kernel or CRIU changes.
Result<> try_criu(Instances& instances, const std::string& program, const std::string& record);

}  // namespace paddock
