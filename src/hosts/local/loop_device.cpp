#include "hosts/local/loop_device.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <optional>

#include "base/files.h"

namespace paddock {
namespace {

std::optional<LoopDevice> find_attached(const Fd& file) {
  struct stat wanted{};
  if (::fstat(file.get(), &wanted) != 0) return std::nullopt;
  for (const auto& name : list_folder("/sys/block")) {
    if (!exists("/sys/block/" + name + "/loop")) continue;
    // While we hold it open, it cannot be detached or given to another file.
    LoopDevice device{"/dev/" + name, Fd(::open(("/dev/" + name).c_str(), O_RDONLY | O_CLOEXEC))};
    loop_info64 info{};
    if (::ioctl(device.fd.get(), LOOP_GET_STATUS64, &info) == 0 &&
        info.lo_device == wanted.st_dev && info.lo_inode == wanted.st_ino) {
      return device;
    }
  }
  return std::nullopt;
}

}  // namespace

bool has_loop_device(const Fd& file) { return find_attached(file).has_value(); }

Result<LoopDevice> attach_loop_device(const Fd& file) {
  if (auto attached = find_attached(file)) return std::move(*attached);

  const auto control = open_file("/dev/loop-control", O_RDWR);
  if (!control) return control.error();
  loop_config config{};
  config.fd = file.get();
  config.block_size = 4096;
  // Direct I/O keeps the pool's pages from being cached twice.
  config.info.lo_flags = LO_FLAGS_AUTOCLEAR | LO_FLAGS_DIRECT_IO;

  constexpr int max_attempts = 20;  // Another program may take the free device first.
  for (int attempt = 0; attempt < max_attempts; ++attempt) {
    const int number = ::ioctl(control->get(), LOOP_CTL_GET_FREE);
    if (number < 0) break;
    const std::string path = "/dev/loop" + std::to_string(number);
    auto device = open_file(path, O_RDWR);
    if (!device) return device.error();
    if (::ioctl(device->get(), LOOP_CONFIGURE, &config) == 0) {
      return LoopDevice{path, std::move(*device)};
    }
    if (errno != EBUSY) break;
  }
  return os_error("attach", "a loop device");
}

}  // namespace paddock
