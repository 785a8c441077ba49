#pragma once

#include <sys/types.h>

#include "base/fields.h"

namespace paddock {

// Ids 0 to 65535 in a sandbox are these on the host. Images and disks are stored with them, so the
// range is part of the disk layout. Neither /etc/subuid nor systemd hands out ids from here.
inline constexpr uid_t first_sandbox_id = 0x7000'0000;
inline constexpr uid_t sandbox_id_count = 65'536;

struct Image {
  std::string id;  // Made from the content, which never changes.
  StringMap environment;

  static void describe(Fields<Image>& fields) {
    fields.required("id", &Image::id, "The image's img_ id.");
    fields.required("environment", &Image::environment, "The variables that commands start with.");
  }
};

}  // namespace paddock
