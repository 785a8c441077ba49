#include "hosts/local/instance_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <algorithm>
#include <array>

#include "archive/walk.h"
#include "base/files.h"
#include "base/ids.h"
#include "builtin_images/image_cache.h"
#include "hosts/local/pool.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

constexpr auto origin_note = "trusted.overlay.origin";
constexpr auto upper_note = "trusted.overlay.upper";

// Whether `path` has that note, and it names another folder than `subject`. A note ends in a
// handle.
bool has_stale_note(const std::string& path, const char* name, const std::string& subject) {
  std::array<char, 256> note{};
  const ssize_t size = ::getxattr(path.c_str(), name, note.data(), note.size());
  if (size < 0) return false;
  alignas(file_handle) std::array<char, sizeof(file_handle) + MAX_HANDLE_SZ> room{};
  auto* handle = reinterpret_cast<file_handle*>(room.data());
  handle->handle_bytes = MAX_HANDLE_SZ;
  int mount = 0;
  return ::name_to_handle_at(AT_FDCWD, subject.c_str(), handle, &mount, AT_SYMLINK_FOLLOW) != 0 ||
         !std::string_view(note.data(), size)
              .ends_with({&room[sizeof(file_handle)], handle->handle_bytes});
}

Result<> make_sandbox_folder(const std::string& path, mode_t mode) {
  if (::mkdir(path.c_str(), mode) != 0 || ::chmod(path.c_str(), mode) != 0 ||
      ::chown(path.c_str(), first_sandbox_id, first_sandbox_id) != 0) {
    return os_error("make the folder", path);
  }
  return {};
}

}  // namespace

std::string image_root(const std::string& image) {
  return is_id(image, "m") ? roots_path + "/" + image : images_path + "/" + image + "/root";
}

std::string image_layers(const std::string& image) {
  return is_id(image, "m") ? image_root(image) : layers_of(images_path, image);
}

Fd open_image_workspace(const std::string& image) {
  const auto root = open_file(image_root(image), O_DIRECTORY);
  return root ? open_beneath(*root, "workspace", O_DIRECTORY) : Fd();
}

Result<> InstanceFiles::populate(const InstanceRecord& record) const {
  for (const char* name : {"/upper", "/work", "/workspace"}) {
    RETURN_IF_ERROR(make_sandbox_folder(disk_ + name, 0755));
  }
  if (!list_folder(open_image_workspace(record.image)).empty()) {
    RETURN_IF_ERROR(copy_tree(image_root(record.image) + "/workspace", disk_ + "/workspace", {}));
  }
  return save(record);
}

// Outside the pool: with both layers on one btrfs, overlayfs would give two files one inode number.
Result<> InstanceFiles::make_root(const std::stop_token& stop) const {
  const std::string root = image_root(instance_);
  RETURN_IF_ERROR(copy_tree(disk_ + "/workspace", root, stop));
  // /work is another name for the workspace, and would hide what the image has there.
  struct stat work{};
  if (::lstat((root + "/work").c_str(), &work) == 0 && S_ISDIR(work.st_mode))
    std::ignore = ::rename((root + "/work").c_str(), (root + "/workspace").c_str());
  RETURN_IF_ERROR(sync_file_system(root));
  return remove_tree(disk_ + "/workspace");
}

Result<> InstanceFiles::reset_for_boot(Confinement confinement) const {
  if (confinement == Confinement::allowing_containers && !exists(disk_ + "/docker"))
    RETURN_IF_ERROR(make_sandbox_folder(disk_ + "/docker", 0710));
  for (const auto& [name, mode] : {std::pair("/spool", 0700U), std::pair("/shm", 01777U)}) {
    RETURN_IF_ERROR(remove_tree(disk_ + name));
    RETURN_IF_ERROR(make_sandbox_folder(disk_ + name, mode));
  }
  return {};
}

bool InstanceFiles::image_has_moved(const InstanceRecord& record) const {
  return has_stale_note(disk_ + "/upper", origin_note, image_root(record.image));
}

// In both, the note that tells of the need goes last, so that a crash leaves the work to do again.
Result<> InstanceFiles::fit_overlay(const InstanceRecord& record) const {
  const std::string upper = disk_ + "/upper";
  if (image_has_moved(record)) return forget_origins();
  const std::string index = disk_ + "/work/index";
  if (!has_stale_note(index, upper_note, upper)) return {};
  // The index's files must stay, or the image's hard links would split.
  for (const auto& name : list_folder(index)) ::rmdir(fmt::format("{}/{}", index, name).c_str());
  return ::removexattr(index.c_str(), upper_note) == 0 ? Result<>() : os_error("change", index);
}

Result<> InstanceFiles::forget_origins() const {
  auto upper = open_file(disk_ + "/upper", O_DIRECTORY);
  if (!upper) return upper.error().code == Code::not_found ? Result<>() : upper.error();
  const auto next = walk_tree(std::move(*upper), [](const TreeItem& item) {
    return std::ranges::count(item.path, '/') > 200;
  });
  while (true) {
    const auto found = next();
    if (!found) return found.error();
    const std::optional<TreeItem>& item = *found;
    if (!item) break;
    ::lremovexattr(path_of(*item->folder, item->name).c_str(), origin_note);
  }
  auto removed = remove_tree(disk_ + "/work/index");
  if (removed) ::removexattr((disk_ + "/upper").c_str(), origin_note);
  return removed;
}

Result<InstanceRecord> InstanceFiles::load() const {
  const auto text = read_file(disk_ + "/machine.json");
  if (!text) return text.error();
  return decode_text<InstanceRecord>(*text);
}

Result<> InstanceFiles::save(const InstanceRecord& record) const {
  // Without it, nothing that the sandbox itself has synced could be reached.
  return replace_file_durably(disk_ + "/machine.json", to_text(encode(record)), 0600);
}

std::vector<Bind> InstanceFiles::binds(Confinement confinement) const {
  std::vector<Bind> all{{disk_ + "/workspace", wire::workspace_path},
                        {disk_ + "/workspace", "/work"},
                        {disk_ + "/spool", wire::guest_spool_path},
                        {disk_ + "/shm", "/dev/shm"}};
  if (confinement == Confinement::allowing_containers)
    all.push_back({disk_ + "/docker", "/var/lib/docker"});
  return all;
}

std::vector<Step> InstanceFiles::mount_root(const InstanceRecord& record) const {
  // index and nfs_export give files the handles that dumping a file watch needs. redirect_dir lets
  // a folder of the image be renamed.
  const auto options = fmt::format(
      "lowerdir={0},upperdir={1}/upper,workdir={1}/work,"
      "index=on,nfs_export=on,redirect_dir=on",
      image_layers(record.image), disk_);
  return {step::Unshare{CLONE_NEWNS}, step::Mount{.target = "/", .flags = MS_REC | MS_PRIVATE},
          step::Mount{"overlay", launch_root_path, "overlay", 0, options}};
}

}  // namespace paddock
