#pragma once

#include <deque>
#include <mutex>

#include "base/descriptor.h"
#include "base/fields.h"

namespace paddock {

// A folder of this machine that a local user lets sandboxes mount.
struct FolderGrant {
  std::string id;
  std::string path;
  std::int64_t owner = 0;  // A folder that takes its place must have the same.
  // Whose rights a sandbox has in it: the granting user's, or for root those of the folder's owner.
  std::int64_t user = 0;
  std::int64_t group = 0;
  bool writable = false;

  bool operator==(const FolderGrant&) const = default;

  static void describe(Fields<FolderGrant>& fields);

  // Fails if the path now leads to another's folder, or through a link.
  [[nodiscard]] Result<Fd> open() const;
};

// Users hand their folders to the operator itself, as open descriptors. So the gateway, which is
// not trusted with the machine's files, only ever passes on an id. An instance keeps its grants
// from its first start on.
class FolderGrants {
 public:
  // For ever. Nothing in `state_folder` is granted, nor any folder that holds it.
  Task<> serve(Fd listener, std::string state_folder);

  // One of the latest. Any thread may call this.
  [[nodiscard]] std::optional<FolderGrant> find(const std::string& id);

 private:
  Task<> attend(Fd connection, std::string state_folder);

  std::mutex mutex_;
  std::deque<FolderGrant> latest_;
};

}  // namespace paddock
