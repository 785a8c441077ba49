#pragma once

// The capabilities of a program's file, as its attribute security.capability holds them.

#include <string>

#include "base/fd.h"
#include "base/result.h"

namespace paddock {

// Empty if it has none.
std::string read_file_capabilities(const Fd& file);

// Only those that this process could have: the kernel refuses to run a program that asks for more.
Result<> write_file_capabilities(const std::string& path, std::string_view attribute);

}  // namespace paddock
