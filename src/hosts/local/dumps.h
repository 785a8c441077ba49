#pragma once

// Saved memory, in a folder for each instance or snapshot that has some. A dump is trusted input to
// root: it lies outside every sandbox, and is never imported. It does not lie in the pool, which
// could not grow as fast as a large one is written.
//
// A dump is written as a draft, and counts once it has its final name. One that is to last gets
// that name only when all of it is on the disk. A transient one gets another, without waiting, and
// the next operator removes it unread.

#include <compare>
#include <cstdint>
#include <string>
#include <vector>

#include "base/result.h"

namespace paddock::dumps {

std::string path(const std::string& owner);
bool exists_for(const std::string& owner);
// Zero if there is none.
std::int64_t bytes(const std::string& owner);

// About what its processes held. The files may also have pages of earlier dumps, or some twice.
std::int64_t memory_bytes(const std::string& owner);

// The time tells a file from a later one that has been given its inode.
struct FileIdentity {
  std::uint64_t inode = 0;
  std::int64_t modified_ns = 0;

  auto operator<=>(const FileIdentity&) const = default;
};

// A dump refers to the unchanged pages of earlier ones, and has their files as hard links.
struct PageFile {
  std::string path;
  FileIdentity identity;
  std::int64_t bytes = 0;
  bool has_other_links = false;
};

std::vector<PageFile> page_files(const std::string& folder);

// Of the images in a dump or a draft, as they are now.
std::int64_t bytes_in(const std::string& folder);

// An empty folder to dump into.
Result<std::string> begin_draft(const std::string& owner);
// Once its images are complete.
Result<> finish_draft(const std::string& owner, std::int64_t memory_bytes, bool transient);
Result<> publish_draft(const std::string& owner, bool transient);
// Returns once what was published or retired would stay so after a power cut.
Result<> sync_names();

// Dumps of layout 1 were not synced, and CRIU would read for ever at the end of a short file.
bool is_whole(const std::string& owner);

// By hard links, so it takes no room.
Result<> share(const std::string& from, const std::string& to, bool transient);

// Makes the dump count no longer, in one step that a power cut does not undo. `drop` then frees its
// room.
Result<> retire(const std::string& owner);
Result<> drop(const std::string& owner);
// Where it lies between the two.
std::string retired_path(const std::string& owner);

// Whether other instances may begin, or may have begun, with the same memory.
bool is_copy(const std::string& owner);

// Whether it holds a TCP connection besides the guest's own stream.
bool has_connections(const std::string& owner);

// After a crash: removes drafts, and transient and retired dumps.
void sweep();

}  // namespace paddock::dumps
