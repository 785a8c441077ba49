#pragma once

// The pages that a running instance was last restored from or saved to. Its next dump writes only
// those that differ. This is a cache: CRIU compares the content, so any part of it may go at any
// time, even during a dump.

#include <string>

namespace paddock::earlier_dumps {

// It need not exist.
std::string path(const std::string& instance);

// Takes the dump in that folder, which the instance has just been restored from.
void keep_restored(const std::string& instance, const std::string& dump);
// The instance runs on, and has been saved to the dump in that folder.
void keep_saved(const std::string& instance, const std::string& dump, bool transient);

void drop(const std::string& instance);
// Gives whether there were any.
bool drop_all();

}  // namespace paddock::earlier_dumps
