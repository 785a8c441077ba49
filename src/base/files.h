#pragma once

// Blocking file operations.

#include <sys/socket.h>
#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/fd.h"
#include "base/result.h"

namespace paddock {

struct Pipe {
  Fd read;
  Fd write;
};

// By default, whoever the caller is.
struct Owner {
  uid_t user = static_cast<uid_t>(-1);
  gid_t group = static_cast<gid_t>(-1);
};

Result<Pipe> make_pipe();
Result<std::pair<Fd, Fd>> make_socket_pair(int type = SOCK_STREAM);
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);
// For reading, in a tree that a sandbox made: through no link, no mount and no "..".
Fd open_beneath(const Fd& folder, const std::string& path, int flags);
bool exists(const std::string& path);

// A path that leads to what the descriptor holds, or to `name` in it.
std::string path_of(const Fd& fd, std::string_view name = {});

// Empty if it is no link.
std::string read_link(const Fd& folder, const std::string& name);

// Reads to the end, or `limit` bytes if there are more.
Result<std::string> read_up_to(int fd, std::size_t limit, std::string_view name);
Result<std::string> read_file(const std::string& path, std::size_t limit = 4'194'304);
Result<> write_all(int fd, std::string_view bytes, std::string_view name = "the output");

// Writes to a file that exists, such as a kernel control.
Result<> write_control(const std::string& path, std::string_view bytes);
// A name for something that is not finished.
std::string hidden_name();
bool is_hidden_name(std::string_view name);
// Removes the files with such names that a kill left behind. Nobody else may be writing there.
void remove_drafts(const std::string& folder);
// Readers see the old content or the new, never a part.
Result<> replace_file(const std::string& path, std::string_view bytes, mode_t mode,
                      Owner owner = {});
// The same, but a power cut too leaves the old content or the new, and the new once this returns.
Result<> replace_file_durably(const std::string& path, std::string_view bytes, mode_t mode);
// Returns once the file's content, or the folder's list of names, would survive a power cut.
Result<> sync_path(const std::string& path);
// Likewise, and its own name in its folder too.
Result<> sync_with_folder(const std::string& path);
// Likewise for all that is on the folder's file system.
Result<> sync_file_system(const std::string& folder);

// What a user without privilege may still write on the path's file system.
std::int64_t free_bytes(const std::string& path);

// Makes missing parents too, as mode 755.
Result<> make_folder(const std::string& path, mode_t mode = 0755);
// Sorted. Empty when the folder cannot be read.
std::vector<std::string> list_folder(const std::string& path);
std::vector<std::string> list_folder(const Fd& folder);
// Removes a file or a tree of any depth. Follows no link and crosses no mount.
Result<> remove_tree(const std::string& path);

// `remove_tree` in steps, for a caller that has other work to do meanwhile.
class TreeRemoval {
 public:
  explicit TreeRemoval(std::string path) : path_(std::move(path)) {}

  // Removes up to that many entries. True once all are gone.
  Result<bool> advance(std::size_t entries);

 private:
  bool remove_next();

  std::string path_;
  Fd folder_;
  std::vector<std::vector<std::string>> remaining_;  // At each depth.
};

}  // namespace paddock
