#include "hosts/local/loop_device.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

#include <optional>

#include "base/files.h"

namespace paddock {
namespace {

std::optional<LoopDevice> find_attached(const Fd& file, const std::string& owner) {
  struct stat wanted{};
  if (::fstat(file.get(), &wanted) != 0) return std::nullopt;
  for (const auto& name : list_folder("/sys/block")) {
    if (!exists("/sys/block/" + name + "/loop")) continue;
    // While we hold it open, it cannot be detached or given to another file.
    LoopDevice device{"/dev/" + name, Fd(::open(("/dev/" + name).c_str(), O_RDONLY | O_CLOEXEC))};
    loop_info64 info{};
    if (::ioctl(device.fd.get(), LOOP_GET_STATUS64, &info) == 0 &&
        info.lo_device == wanted.st_dev && info.lo_inode == wanted.st_ino &&
        (owner.empty() || owner == reinterpret_cast<const char*>(info.lo_file_name))) {
      return device;
    }
  }
  return std::nullopt;
}

Result<LoopDevice> attach(const Fd& file, const std::string& owner, std::uint32_t flags) {
  if (auto attached = find_attached(file, owner)) return std::move(*attached);

  const auto control = open_file("/dev/loop-control", O_RDWR);
  if (!control) return control.error();
  loop_config config{};
  config.fd = file.get();
  config.block_size = 4096;
  config.info.lo_flags = LO_FLAGS_AUTOCLEAR | flags;
  owner.copy(reinterpret_cast<char*>(config.info.lo_file_name), LO_NAME_SIZE - 1);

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

}  // namespace

// Direct I/O keeps the pool's pages from being cached twice.
Result<LoopDevice> attach_loop_device(const Fd& file) {
  return attach(file, "", LO_FLAGS_DIRECT_IO);
}

// Without direct I/O, so that what was read stays in memory from one mount to the next.
Result<LoopDevice> attach_for_reading(const Fd& file, const std::string& owner) {
  return attach(file, owner, LO_FLAGS_READ_ONLY);
}

bool has_loop_device(const Fd& file, const std::string& owner) {
  return find_attached(file, owner).has_value();
}

}  // namespace paddock
