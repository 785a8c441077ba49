#include "hosts/local/private_mounts.h"

#include <sched.h>
#include <sys/mount.h>

#include "base/files.h"

namespace paddock {

Result<> enter_private_mounts() {
  RETURN_IF_ERROR(make_folder(private_root));
  // As a slave, so that we never pin a file system that the administrator unmounts.
  if (::unshare(CLONE_NEWNS) != 0 || ::mount("", "/", "", MS_REC | MS_SLAVE, "") != 0 ||
      ::mount("paddock", private_root.c_str(), "tmpfs", MS_NOSUID | MS_NODEV, "mode=755") != 0) {
    return os_error("make", "a mount namespace",
                    "Run as root. In a container, that container must be privileged.");
  }
  return {};
}

Result<> bind_folder(const std::string& source, const std::string& target) {
  RETURN_IF_ERROR(make_folder(target));
  if (::mount(source.c_str(), target.c_str(), "", MS_BIND, "") != 0) {
    return os_error("bind", source);
  }
  return {};
}

}  // namespace paddock
