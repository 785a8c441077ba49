#pragma once

#include <sys/types.h>

#include "base/fields.h"
#include "base/ids.h"

namespace paddock {

// Ids 0 to 65535 in a sandbox are these on the host. Images and disks are stored with them, so the
// range is part of the disk layout. Neither /etc/subuid nor systemd hands out ids from here.
inline constexpr uid_t first_sandbox_id = 0x7000'0000;
inline constexpr uid_t sandbox_id_count = 65'536;

struct Image {
  std::string id;  // What it stands for never changes.
  StringMap environment;
  // Whose files lie below an instance's own: a built-in image's, or those of an instance that was
  // made a root. Empty for the built-in image `id`.
  LayerId root;
  // The snapshot that its instances begin as, if they do not begin blank.
  SnapshotId snapshot;
  // As a Dockerfile's USER and WORKDIR. A profile's come first.
  std::string user;
  std::string workdir;

  static void describe(Fields<Image>& fields) {
    fields.required("id", &Image::id);
    fields.required("environment", &Image::environment);
    fields.optional("root", &Image::root);
    fields.optional("snapshot", &Image::snapshot);
    fields.optional("user", &Image::user);
    fields.optional("workdir", &Image::workdir);
  }

  [[nodiscard]] const std::string& files() const { return root.empty() ? id : root; }
};

// The files of an image that has none.
inline constexpr auto empty_image = "empty";

inline constexpr auto default_search_path =
    "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

}  // namespace paddock
