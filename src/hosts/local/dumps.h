#pragma once

// Saved memory, in a folder for each machine or snapshot that has some. A dump is trusted input to
// root: it lies outside every sandbox, and is never imported. It does not lie in the pool, which
// could not grow as fast as a large one is written.

#include <string>

#include "base/result.h"

namespace paddock::dumps {

std::string path(const std::string& owner);
bool exists_for(const std::string& owner);

// An empty folder to dump into. It counts only once it is published.
Result<std::string> begin_draft(const std::string& owner);
Result<> publish_draft(const std::string& owner);

// A power cut can leave files short, and CRIU would read at their end for ever.
bool is_whole(const std::string& owner);

// By hard links, so it takes no room.
Result<> share(const std::string& from, const std::string& to);

// Makes the dump count no longer, in one step. `drop` then frees its room.
Result<> retire(const std::string& owner);
Result<> drop(const std::string& owner);

// Whether it holds a TCP connection besides the guest's own stream.
bool has_connections(const std::string& owner);

// After a crash: removes drafts and retired dumps.
void sweep();

}  // namespace paddock::dumps
