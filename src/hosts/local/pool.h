#pragma once

#include <memory>
#include <stop_token>
#include <string>

#include "base/result.h"

namespace paddock {

// Where the disks of all instances lie. A disk is a folder that the pool made. Every call blocks.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  virtual ~Pool() = default;

  virtual Result<> create(const std::string& disk) = 0;
  // The copy survives a power cut once this returns.
  virtual Result<> copy(const std::string& from, const std::string& to,
                        const std::stop_token& stop) = 0;
  // What a copy of it would take beside the pool.
  virtual std::int64_t copy_bytes(const std::string& disk) = 0;
  // Writes out what a copy would otherwise have to, while the instance is frozen.
  virtual void flush(const std::string& disk) = 0;
  // Succeeds if there is no such disk.
  virtual Result<> destroy(const std::string& disk) = 0;
  // Zero lifts the limit.
  virtual Result<> limit(const std::string& disk, std::int64_t bytes) = 0;
  virtual std::int64_t usage(const std::string& disk) = 0;
  // Returns once all that was written to any disk would survive a power cut.
  virtual Result<> sync() = 0;
  // Likewise, but only for which disks there are.
  virtual Result<> commit() = 0;

  // What can still be written to all disks together.
  virtual std::int64_t free_bytes() = 0;
  // Called several times a second, to stay ahead of writers.
  virtual Result<> make_room() = 0;
  // Called every second, on another thread: returns the room of what was deleted to the machine.
  // True if there may be more to return at once.
  virtual Result<bool> give_back() = 0;
};

struct PoolBounds {
  std::int64_t max_bytes = 0;
  std::int64_t left_for_others_bytes = 0;  // On the disk that holds the pool.
};

// A btrfs file system in the file `image`, which is made if it is missing, with a subvolume and a
// quota for each disk.
Result<std::unique_ptr<Pool>> open_btrfs_pool(const std::string& image, const std::string& mount,
                                              PoolBounds bounds);

// Copies a tree that is at rest, with owners and links as they are.
Result<> copy_tree(const std::string& from, const std::string& to, const std::stop_token& stop);

// The room that a tree of any depth takes. Files that vanish meanwhile are left out.
std::int64_t tree_bytes(const std::string& path);

// Plain folders below `folder`, without limits.
Result<std::unique_ptr<Pool>> open_folder_pool(const std::string& folder, const std::string& mount);

}  // namespace paddock
