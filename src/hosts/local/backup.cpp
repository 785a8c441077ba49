#include "hosts/local/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/fs.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <set>

#include "base/files.h"
#include "base/ids.h"
#include "base/undo.h"
#include "base/units.h"
#include "hosts/local/host_folder.h"
#include "hosts/local/instance_files.h"
#include "hosts/local/kept_images.h"
#include "hosts/local/pool_layout.h"
#include "hosts/local/private_mounts.h"

namespace paddock {
namespace {

struct HeldPool {
  Fd lock;
  OpenPool open;
};

Result<HeldPool> hold_pool(const std::string& folder) {
  auto lock = lock_host_folder(folder);
  if (!lock) return lock.error();
  RETURN_IF_ERROR(enter_private_mounts());
  auto pool = open_pool(folder, {});
  if (!pool) return pool.error();
  return HeldPool{std::move(*lock), std::move(*pool)};
}

// What a backup of a pool in use has besides the pool's file.
struct PoolManifest {
  static constexpr auto name = "/pool.json";
  static constexpr auto metadata_name = "/pool.metadata";

  Strings disks;  // Any other was being written to.
  std::vector<ByteRange> metadata;

  static void describe(Fields<PoolManifest>& fields) {
    fields.required("disks", &PoolManifest::disks);
    fields.required("metadata", &PoolManifest::metadata);
  }
};

// A process of its own, which thaws the pool when the other end closes, however we end.
[[noreturn]] void keep_frozen(const Fd& pool, const Fd& socket) {
  ::setsid();
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) std::ignore = std::signal(signal, SIG_IGN);
  if (::ioctl(pool.get(), FIFREEZE, 0) == 0) {
    std::ignore = write_all(socket.get(), "!");
    std::ignore = read_up_to(socket.get(), 1, "");
    ::ioctl(pool.get(), FITHAW, 0);
  }
  ::_exit(0);
}

Result<> while_frozen(const std::function<Result<>()>& work) {
  const auto pool = open_file(pool_path, O_DIRECTORY);
  auto ends = make_socket_pair();
  if (!pool || !ends) return pool ? ends.error() : pool.error();
  const pid_t child = ::fork();
  if (child < 0) return os_error("start", "a process");
  (child == 0 ? ends->first : ends->second) = Fd();
  if (child == 0) keep_frozen(*pool, ends->second);
  const Undo thaw([&] {
    ends->first = Fd();
    ::waitpid(child, nullptr, 0);
  });
  if (read_up_to(ends->first.get(), 1, "").value_or("") == "!") return work();
  return Error{Code::conflict, "the pool cannot be frozen", "Wait for any other backup to end."};
}

// Readies the pool's file to be read beside its device. The pool must be frozen.
void prepare_for_reading(const Fd& image) {
  // The device writes past the page cache, in which an earlier backup may have left stale pages.
  ::posix_fadvise(image.get(), 0, 0, POSIX_FADV_DONTNEED);
  // tar passes over the blocks that were never written only in a file that has a real hole.
  struct stat info{};
  if (::fstat(image.get(), &info) == 0 && 512 * info.st_blocks >= info.st_size)
    std::ignore = ::fallocate(image.get(), 0, (512 * info.st_blocks) + mib, 1);
}

Result<> save_metadata(const Fd& image, const Strings& disks, const std::string& extras) {
  const auto root = open_file(pool_path, O_DIRECTORY);
  const auto copy = open_file(extras + PoolManifest::metadata_name, O_WRONLY | O_CREAT | O_EXCL);
  if (!root || !copy) return (root ? copy : root).error();
  prepare_for_reading(image);
  const auto ranges = metadata_ranges(*root, image);
  if (!ranges) return ranges.error();
  RETURN_IF_ERROR(copy_ranges(image, *copy, *ranges));
  return replace_file(extras + PoolManifest::name, to_text(encode(PoolManifest{disks, *ranges})),
                      0600);
}

// Gives the disks that are whole, unless all are.
Result<std::optional<Strings>> restore_metadata(const std::string& folder) {
  if (!exists(folder + PoolManifest::name)) return std::nullopt;
  const auto text = read_file(folder + PoolManifest::name, gib);
  const auto manifest = text ? decode_text<PoolManifest>(*text) : text.error();
  if (!manifest) return manifest.error();
  const auto copy = open_file(folder + PoolManifest::metadata_name, O_RDONLY);
  const auto image = open_file(folder + "/pool.img", O_WRONLY);
  if (!copy || !image) return (copy ? image : copy).error();
  RETURN_IF_ERROR(copy_ranges(*copy, *image, manifest->metadata));
  for (const char* name : {PoolManifest::name, PoolManifest::metadata_name})
    ::unlink((folder + name).c_str());
  return manifest->disks;
}

// Those that do not belong to one instance.
Strings common_entries(const std::string& folder) {
  Strings entries{"layout.json", "guests"};
  for (const auto& name : list_folder(folder + "/images")) {
    if (name != "draft" && !name.starts_with('.')) entries.push_back("images/" + name);
  }
  return entries;
}

// The pool relies on having the blocks that an archive leaves out.
Result<> allocate(const std::string& image) {
  const auto file = open_file(image, O_RDWR);
  if (!file) return file.error().code == Code::not_found ? Result<>() : file.error();
  if (::fallocate(file->get(), 0, 0, ::lseek(file->get(), 0, SEEK_END)) == 0) return {};
  return os_error("allocate", image, "Make room on that disk.");
}

}  // namespace

Result<> archive_resting_host(const std::string& folder, const std::string& cache,
                              const HostArchiver& archive) {
  const auto held = hold_pool(folder);
  if (!held) return held.error();
  KeptImages images(folder, held->open.layout.instance, ImageCache(cache), 0);
  RETURN_IF_ERROR(images.open());

  const bool is_btrfs = held->open.layout.storage == "btrfs";
  Strings entries = common_entries(folder);
  entries.insert(entries.end(), {"dumps", "roots", is_btrfs ? "pool.img" : "pool"});
  if (!is_btrfs) return archive(entries);
  const auto image = open_file(folder + "/pool.img", O_RDWR);
  if (!image) return image.error();
  return while_frozen([&] {
    prepare_for_reading(*image);
    return archive(entries);
  });
}

Result<> archive_snapshots(const std::string& folder, const Strings& snapshots,
                           const std::string& extras, const HostArchiver& archive) {
  Strings entries = common_entries(folder);
  for (const auto& snapshot : snapshots) {
    if (!is_id(snapshot, "m")) return Error{Code::internal, "the gateway named no machine", {}};
    for (const char* part : {"dumps/", "roots/", "pool/machines/"}) {
      if (exists(fmt::format("{}/{}{}", folder, part, snapshot)))
        entries.push_back(part + snapshot);
    }
  }
  const auto image = open_file(folder + "/pool.img", O_RDWR);
  if (!image) return image.error().code == Code::not_found ? archive(entries) : image.error();

  // This keeps the operator from moving data.
  if (!poll_until([&] { return ::flock(image->get(), LOCK_EX | LOCK_NB) == 0; }, 10min))
    return Error{Code::conflict, "the pool is being compacted", "Try again."};
  RETURN_IF_ERROR(enter_private_mounts());
  const auto pool = open_pool(folder, {});
  if (!pool) return pool.error();
  if (auto saved = while_frozen([&] { return save_metadata(*image, snapshots, extras); }); !saved)
    return saved;
  entries.emplace_back("pool.img");
  return archive(entries);
}

Result<> adopt_host_folder(const std::string& folder) {
  const auto restored = restore_metadata(folder);
  if (!restored) return restored.error();
  const std::optional<Strings>& whole = *restored;
  RETURN_IF_ERROR(allocate(folder + "/pool.img"));
  auto held = hold_pool(folder);
  if (!held) return held.error();
  for (const auto& instance : list_folder(instances_path)) {
    const InstanceFiles files(instance);
    const bool is_whole = !whole || std::ranges::count(*whole, instance) > 0;
    RETURN_IF_ERROR(is_whole ? files.forget_origins() : held->open.pool->destroy(files.disk()));
  }
  held->open.layout.instance = random_text(8);
  const auto synced = held->open.pool->sync();
  return synced ? write_host_layout(folder, held->open.layout) : synced;
}

}  // namespace paddock
