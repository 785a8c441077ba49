#include "hosts/local/outside_mounts.h"

#include <fcntl.h>
#include <sys/mount.h>

#include <algorithm>

#include "base/files.h"
#include "base/log.h"
#include "hosts/local/kernel_limits.h"
#include "hosts/local/resource_files.h"
#include "os/passwd.h"
#include "wire/guest_protocol.h"

namespace paddock {
namespace {

// In place of a tmpfs, which each dump would have to pack.
const std::string cgroup_folders_path = private_root + "/cgroup";
const std::string missing_folder_path = private_root + "/missing";
constexpr auto cgroup_target = "/sys/fs/cgroup";
// The JVM believes none of them unless it finds all four.
constexpr std::array shown_controllers{"cpu", "cpuacct", "cpuset", "memory"};

std::string shared_source(std::size_t index) {
  return fmt::format("{}/shared/{}", private_root, index);
}

std::vector<OutsideMount> cgroups_v2(const std::string& folder) {
  return {{"cgroup-v2", folder, cgroup_target, false, true}};
}

std::vector<OutsideMount> cgroups_v1(const StringMap& folders) {
  std::vector<OutsideMount> mounts{{"cgroup-v1", cgroup_folders_path, cgroup_target}};
  for (const char* controller : shown_controllers) {
    const auto found = folders.find(controller);
    mounts.push_back({fmt::format("cgroup-{}", controller),
                      found != folders.end()
                          ? found->second
                          : fmt::format("{}/{}", cgroup_folders_path, controller),
                      fmt::format("{}/{}", cgroup_target, controller), false, true});
  }
  return mounts;
}

std::vector<OutsideMount> own_cgroups(const CgroupPath& path) {
  if (path.unified) return cgroups_v2(path.folders.at("memory"));
  static const auto cpuset =
      locate_controller(read_file("/proc/self/mountinfo").value_or(""),
                        read_file("/proc/self/cgroup").value_or(""), "cpuset");
  StringMap folders = path.folders;
  if (cpuset) folders["cpuset"] = *cpuset;
  return cgroups_v1(folders);
}

// By the uppermost of its layers that lists users. One that a hook is yet to make is root
// meanwhile.
Account account_on_disk(const InstanceId& instance, const InstanceRecord& record,
                        const std::string& user) {
  const std::string layers =
      InstanceFiles(instance).disk() + "/upper:" + image_layers(record.image);
  const auto text_of = [&](const std::string& path) -> std::string {
    for (const auto layer : split(layers, ':')) {
      const auto root = open_file(std::string(layer), O_DIRECTORY);
      const Fd file = root ? open_beneath(*root, path, O_NONBLOCK) : Fd();
      if (file) return read_up_to(file.get(), 4 * mib, path).value_or("");
    }
    return "";
  };
  return find_account(user, text_of("etc/passwd"), text_of("etc/group")).value_or(Account{});
}

Result<Fd> detached_mount(const Fd& folder, mount_attr attributes) {
  Fd mount(::open_tree(folder.get(), "", OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH));
  attributes.attr_set |= MOUNT_ATTR_NODEV | MOUNT_ATTR_NOSUID;
  attributes.propagation = MS_PRIVATE;
  if (!mount ||
      ::mount_setattr(mount.get(), "", AT_EMPTY_PATH, &attributes, sizeof attributes) != 0)
    return os_error("mount", "a volume or a folder");
  return mount;
}

Result<Fd> detached_mount(const std::string& path, std::uint64_t flags) {
  const auto folder = open_file(path, O_PATH | O_DIRECTORY);
  return folder ? detached_mount(*folder, {.attr_set = flags}) : folder.error();
}

Result<Fd> mount_of_folder(const FolderGrant& grant, const Account& account, std::uint64_t flags) {
  const auto folder = grant.open();
  if (!folder) {
    // The sandbox's own files must stay within reach.
    log("a mounted folder is missing: {}", folder.error().cause);
    return detached_mount(missing_folder_path, MOUNT_ATTR_RDONLY);
  }
  const auto ids =
      make_user_namespace(0, fmt::format("{} {} 1", grant.user, first_sandbox_id + account.user),
                          fmt::format("{} {} 1", grant.group, first_sandbox_id + account.group));
  if (!ids) return ids.error();
  auto mount = detached_mount(*folder, {.attr_set = flags | MOUNT_ATTR_IDMAP,
                                        .userns_fd = static_cast<std::uint64_t>(ids->get())});
  if (mount) return mount;
  // Such as NFS. The sandbox then has the rights of any stranger.
  if (flags == MOUNT_ATTR_RDONLY) return detached_mount(*folder, {.attr_set = flags});
  return Error{Code::invalid_argument,
               quote(grant.path) + " lies on a file system without ID-mapped mounts",
               "Mount it without :rw, or copy it with --from."};
}

// A copy of our mounts that belongs to another user namespace.
Result<Fd> foreign_mount_namespace() {
  const auto output = open_file("/dev/null", O_WRONLY);
  if (!output) return output.error();
  const auto holder =
      Child::start({.argv = {"sleep", "infinity"},
                    .setup = {step::DieWithParent{}, step::Unshare{CLONE_NEWUSER | CLONE_NEWNS}}},
                   output->get());
  if (!holder) return holder.error();
  return open_file(fmt::format("/proc/{}/ns/mnt", holder->id()), O_RDONLY);
}

}  // namespace

Result<> prepare_outside_mounts() {
  for (const char* controller : shown_controllers)
    RETURN_IF_ERROR(make_folder(fmt::format("{}/{}", cgroup_folders_path, controller)));
  RETURN_IF_ERROR(make_folder(missing_folder_path));
  return replace_file(
      missing_folder_path + "/THE-MOUNTED-FOLDER-IS-MISSING",
      "It was moved, deleted or given away. Put it back, then stop and start this sandbox.\n",
      0644);
}

std::vector<OutsideMount> outside_mounts(const InstanceId& instance, const InstanceRecord& record,
                                         const Cgroup& cgroup) {
  std::vector<OutsideMount> mounts{
      {guest_path_inside, guests_path + "/" + record.guest, guest_path_inside}};
  for (const auto& bind : InstanceFiles(instance).binds(record.confinement()))
    mounts.push_back({bind.target, bind.source, bind.target, true});
  for (const auto& bind : ResourceFiles::binds(instance))
    mounts.push_back({bind.target, bind.source, bind.target, false, true});
  std::ranges::move(own_cgroups(cgroup.path()), std::back_inserter(mounts));

  for (std::size_t index = 0; index < record.mounts.size(); ++index) {
    const SharedMount& shared = record.mounts[index];
    Strings targets{shared.target};
    // The workspace has two names.
    if ((shared.target + "/").starts_with("/workspace/"))
      targets.push_back("/work" + shared.target.substr(10));
    for (std::size_t name = 0; name < targets.size(); ++name) {
      std::erase_if(mounts,
                    [&](const OutsideMount& hidden) { return hidden.target == targets[name]; });
      mounts.push_back({fmt::format("shared-{}-{}", index, name), shared_source(index),
                        targets[name], shared.writable, true});
    }
  }
  return mounts;
}

std::vector<OutsideMount> mounts_of_other_cgroups(const Cgroup& cgroup) {
  return cgroup.path().unified ? cgroups_v1({}) : cgroups_v2(cgroup_folders_path);
}

Result<SharedSources> open_shared_sources(const InstanceId& instance, const InstanceRecord& record,
                                          const std::string& user) {
  SharedSources sources;
  if (record.mounts.empty()) return sources;
  auto foreign = foreign_mount_namespace();
  if (!foreign) return foreign.error();
  sources.steps.emplace_back(step::Enter{foreign->get(), CLONE_NEWNS});
  sources.descriptors.push_back(std::move(*foreign));
  for (std::size_t index = 0; index < record.mounts.size(); ++index) {
    const SharedMount& shared = record.mounts[index];
    const auto grant = std::ranges::find(record.folders, shared.folder, &FolderGrant::id);
    const bool is_folder = grant != record.folders.end();
    const std::uint64_t flags =
        shared.writable && (!is_folder || grant->writable) ? 0 : MOUNT_ATTR_RDONLY;
    auto mount = is_folder
                     ? mount_of_folder(*grant, account_on_disk(instance, record, user), flags)
                     : detached_mount(InstanceFiles(shared.volume).disk() + "/workspace", flags);
    if (!mount) return mount.error();
    const std::string place = shared_source(index);
    RETURN_IF_ERROR(make_folder(place));
    sources.steps.emplace_back(step::AttachMount{mount->get(), place});
    sources.descriptors.push_back(std::move(*mount));
  }
  return sources;
}

}  // namespace paddock
