#pragma once

#include <string>

#include "base/result.h"

namespace paddock {

// Writes a folder, with its owners, links and attributes, to `file` as a file system for reading.
// The file appears whole or not at all, also after a power cut. Blocks.
Result<> make_ext4_file(const std::string& folder, const std::string& file);

}  // namespace paddock
