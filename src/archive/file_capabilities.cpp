#include "archive/file_capabilities.h"

#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/xattr.h>

#include <array>
#include <cstring>

#include "base/text.h"

namespace paddock {
namespace {

constexpr auto capability_attribute = "security.capability";

}  // namespace

std::string read_file_capabilities(const Fd& file) {
  std::array<char, XATTR_CAPS_SZ_3> value{};
  const ssize_t size = ::fgetxattr(file.get(), capability_attribute, value.data(), value.size());
  return {value.data(), static_cast<std::size_t>(std::max(size, 0L))};
}

Result<> write_file_capabilities(const std::string& path, std::string_view attribute) {
  // In version 2, which leaves out for whose root they count. The kernel then takes ours.
  vfs_cap_data value{};
  std::memcpy(&value, attribute.data(), std::min(attribute.size(), sizeof value));
  value.magic_etc = VFS_CAP_REVISION_2 | (value.magic_etc & VFS_CAP_FLAGS_EFFECTIVE);
  for (unsigned long bit = 0; bit < 64; ++bit) {
    if (::prctl(PR_CAPBSET_READ, bit) != 1) value.data[bit / 32].permitted &= ~(1U << (bit % 32));
  }
  if (::lsetxattr(path.c_str(), capability_attribute, &value, sizeof value, 0) == 0) return {};
  return os_error("set the capabilities of", "a file");
}

}  // namespace paddock
