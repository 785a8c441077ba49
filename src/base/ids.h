#pragma once

#include <string>
#include <string_view>

namespace paddock {

// A disk on a host, with the processes that run on it or their saved memory. A sandbox points to
// one.
using InstanceId = std::string;
// An instance that is never started, and only copied or read.
using SnapshotId = std::string;
// The files below an instance's own: a built-in image's, or an instance that was made a root.
using LayerId = std::string;

// Lowercase letters and digits from the kernel's generator, five bits to a character.
std::string random_text(std::size_t length);

// `prefix`, an underscore and 80 random bits.
std::string new_id(std::string_view prefix);

// Whether `text` has the form of an id with that prefix, which makes it safe as a file name.
bool is_id(std::string_view text, std::string_view prefix);

}  // namespace paddock
