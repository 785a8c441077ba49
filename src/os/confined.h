#pragma once

#include "base/text.h"
#include "os/atomic_file.h"

// Paths that someone else chose, kept inside one folder.
namespace paddock {

// The names in a path, which counts as relative. Refuses "..".
Result<Names> plain_names(std::string_view path);

// Whether git would take one of the names for its own folder, on some file system.
bool enters_git(const Names& names);

// If links are followed, the folder counts as the root that they cannot leave.
enum class Symlinks : std::uint8_t { refused, followed_inside };

enum class IfMissing : std::uint8_t { fail, create };

// Opens the folder that `names` lead to from `root`.
Result<Folder> open_confined(const Fd& root, const Names& names, Symlinks links,
                             IfMissing if_missing);

}  // namespace paddock
