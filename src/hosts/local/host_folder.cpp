#include "hosts/local/host_folder.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>

#include "base/files.h"
#include "base/ids.h"
#include "crypto/sha256.h"
#include "hosts/local/cgroup_roots.h"
#include "hosts/local/instance_files.h"
#include "hosts/local/loop_device.h"
#include "hosts/local/resource_files.h"

namespace paddock {
namespace {

Result<std::unique_ptr<Pool>> open_kind(const std::string& folder, std::string_view storage,
                                        const LocalHostSettings& settings) {
  if (storage == "copy") return open_folder_pool(folder + "/pool", pool_path);
  // Twice the default reserve, so that sandboxes can still be put to sleep once the pool is full.
  return open_btrfs_pool(folder + "/pool.img", pool_path,
                         {settings.storage_limit, settings.disk_reserve + (512 * mib)});
}

Result<OpenPool> open_first_pool(const std::string& folder, const LocalHostSettings& settings) {
  HostLayout layout{.instance = random_text(8),
                    .storage = settings.storage == "copy" ? "copy" : "btrfs",
                    .why_not_btrfs = settings.storage == "copy" ? "the settings say so" : ""};
  const bool had_image = exists(folder + "/pool.img");
  auto pool = open_kind(folder, layout.storage, settings);
  if (!pool && settings.storage == "auto" && !had_image) {
    ::unlink((folder + "/pool.img").c_str());
    layout.storage = "copy";
    layout.why_not_btrfs = pool.error().cause;
    pool = open_kind(folder, layout.storage, settings);
  }
  if (!pool) return pool.error();

  RETURN_IF_ERROR(write_host_layout(folder, layout));
  RETURN_IF_ERROR(sync_with_folder(folder));
  return OpenPool{layout, std::move(*pool)};
}

}  // namespace

Result<std::optional<HostLayout>> read_host_layout(const std::string& folder) {
  const std::string path = folder + "/layout.json";
  const auto text = read_file(path);
  if (!text && text.error().code == Code::not_found) return std::nullopt;
  if (!text) return text.error();

  const json::value value = parse_json(*text).value_or(nullptr);
  const auto version = number_in(value, "version");
  if (version > HostLayout::current_version) {
    return Error{Code::conflict,
                 fmt::format("{} has format {}, and this release reads up to {}", path, version,
                             HostLayout::current_version),
                 "Run the newer Paddock that wrote it."};
  }
  auto layout = decode<HostLayout>(value);
  if (!layout || layout->first_id != first_sandbox_id) {
    return Error{Code::conflict, path + " is damaged", "Restore it from a backup."};
  }
  return std::move(*layout);
}

Result<> write_host_layout(const std::string& folder, const HostLayout& layout) {
  return replace_file_durably(folder + "/layout.json", to_text(encode(layout)), 0600);
}

Result<Fd> lock_host_folder(const std::string& folder) {
  RETURN_IF_ERROR(make_folder(folder, 0700));
  auto lock = open_file(folder + "/lock", O_RDWR | O_CREAT);
  if (!lock) return lock;
  if (poll_until([&] { return ::flock(lock->get(), LOCK_EX | LOCK_NB) == 0; }, 3min)) return lock;
  return Error{Code::conflict, "an earlier operator still holds " + folder + "/lock",
               "End that paddock process, and try again."};
}

Result<OpenPool> open_pool(const std::string& folder, const LocalHostSettings& settings) {
  const auto read = read_host_layout(folder);
  if (!read) return read.error();
  const std::optional<HostLayout>& layout = *read;
  if (!layout) return open_first_pool(folder, settings);

  if (settings.storage != "auto" && settings.storage != layout->storage) {
    return Error{Code::conflict, fmt::format("this state folder uses {} storage", layout->storage),
                 "Remove `storage` from the settings, or use a new state folder."};
  }
  auto pool = open_kind(folder, layout->storage, settings);
  if (!pool) return pool.error();
  return OpenPool{*layout, std::move(*pool)};
}

Result<std::string> install_guest(const std::string& folder, const std::string& program) {
  const auto bytes = read_file(program, 256 * mib);
  if (!bytes) {
    return Error{bytes.error().code, bytes.error().cause, "Keep paddock-guest beside paddock."};
  }
  RETURN_IF_ERROR(make_folder(folder + "/guests"));
  RETURN_IF_ERROR(bind_folder(folder + "/guests", guests_path));

  const std::string digest = sha256(*bytes);
  const std::string path = guests_path + "/" + digest;
  if (read_file(path, 256 * mib).value_or("") == *bytes) return digest;
  // Saved memory cannot be restored without the very program that it ran.
  RETURN_IF_ERROR(replace_file_durably(path, *bytes, 0755));
  return digest;
}

Result<> erase_host_folder(const std::string& folder) {
  if (!exists(folder)) return {};
  const auto lock = lock_host_folder(folder);
  if (!lock) return lock.error();
  RETURN_IF_ERROR(CgroupRoots(folder + "/cgroups.json").destroy());

  // The kernel unmounts the pool and the images, and detaches their devices, once the last sandbox
  // is gone.
  std::vector<std::pair<std::string, std::string>> files{{folder + "/pool.img", ""}};
  const InstanceId instance =
      read_host_layout(folder).value_or(std::nullopt).value_or(HostLayout{}).instance;
  RETURN_IF_ERROR(ResourceFiles::erase(instance));
  for (const auto& name : list_folder(folder + "/images"))
    files.emplace_back(fmt::format("{}/images/{}", folder, name), instance);
  for (const auto& entry : files) {
    const auto file = open_file(entry.first, O_RDONLY);
    if (file && !poll_until([&] { return !has_loop_device(*file, entry.second); }, 2min)) {
      return Error{Code::conflict, entry.first + " is still in use",
                   "Find its device with `losetup -l`, and end whatever holds it."};
    }
  }
  return remove_tree(folder);
}

}  // namespace paddock
