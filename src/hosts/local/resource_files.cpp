#include "hosts/local/resource_files.h"

#include <fcntl.h>
#include <sys/fanotify.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "base/files.h"
#include "base/log.h"
#include "crypto/sha256.h"

namespace paddock {
namespace {

const std::string resources_path = private_root + "/resources";

// Outside the state folder, so that a sandbox can start when that disk is full.
std::string lasting_folder(const std::string& host) { return "/run/paddock-resources-" + host; }

std::string resource_path(const InstanceId& instance, std::string_view name) {
  return fmt::format("{}/{}/{}", resources_path, instance, name);
}

// In place, since sandboxes have this very file mounted. Gives its inode.
Result<ino_t> overwrite(const std::string& path, std::string_view text) {
  const auto file = open_file(path, O_WRONLY | O_CREAT, 0444);
  if (!file) return file.error();
  RETURN_IF_ERROR(write_all(file->get(), text, path));
  struct stat info{};
  if (::ftruncate(file->get(), std::ssize(text)) != 0 || ::fstat(file->get(), &info) != 0)
    return os_error("write", path);
  return info.st_ino;
}

std::int64_t uptime_ms() {
  timespec now{};
  ::clock_gettime(CLOCK_BOOTTIME, &now);
  return (1000 * now.tv_sec) + (now.tv_nsec / 1'000'000);
}

}  // namespace

Result<ino_t> ResourceFiles::LiveFile::write() const {
  const std::string machine = read_file("/proc/" + name).value_or("");
  return overwrite(resource_path(instance, name),
                   name == "stat" ? stat_view(machine, cpus, cgroup.cpu_ms(), uptime_ms())
                                  : meminfo_view(machine, {memory_bytes, cgroup.used_bytes(),
                                                           cgroup.held_bytes()}));
}

Result<std::unique_ptr<ResourceFiles>> ResourceFiles::open(const std::string& host) {
  RETURN_IF_ERROR(make_folder(lasting_folder(host), 0755));
  RETURN_IF_ERROR(bind_folder(lasting_folder(host), resources_path));
  return std::make_unique<ResourceFiles>();
}

Result<> ResourceFiles::erase(const std::string& host) { return remove_tree(lasting_folder(host)); }

std::vector<Bind> ResourceFiles::binds(const InstanceId& instance) {
  // `possible` stays as it is, since programs size arrays by it that CPU numbers index.
  return {{resource_path(instance, "meminfo"), "/proc/meminfo"},
          {resource_path(instance, "stat"), "/proc/stat"},
          {resource_path(instance, "cpuinfo"), "/proc/cpuinfo"},
          {resource_path(instance, "boot_id"), "/proc/sys/kernel/random/boot_id"},
          {resource_path(instance, "online"), "/sys/devices/system/cpu/online"},
          {resource_path(instance, "present"), "/sys/devices/system/cpu/present"}};
}

ResourceFiles::ResourceFiles()
    : reads_(::fanotify_init(
          FAN_CLASS_CONTENT | FAN_CLOEXEC | FAN_UNLIMITED_MARKS | FAN_UNLIMITED_QUEUE,
          O_RDONLY | O_CLOEXEC)) {
  if (reads_) {
    server_ = std::jthread(std::bind_front(&ResourceFiles::serve_readers, this));
  } else {
    log("sandboxes see their size in /proc, but not their use: {}",
        os_error("use", "fanotify").cause);
  }
}

Result<> ResourceFiles::publish(const InstanceId& instance, const Cgroup& cgroup,
                                std::int64_t memory_bytes, const CpuList& cpus) {
  // Reading this asks every CPU for its speed.
  static const std::string cpuinfo = read_file("/proc/cpuinfo", 64 * mib).value_or("");
  RETURN_IF_ERROR(make_folder(resource_path(instance, ""), 0755));
  RETURN_IF_ERROR(overwrite(resource_path(instance, "cpuinfo"), cpuinfo_view(cpuinfo, cpus)));
  // Two files, since CRIU restores a second mount of the same one as writable.
  for (const char* name : {"online", "present"})
    RETURN_IF_ERROR(overwrite(resource_path(instance, name), cpu_ranges(cpus)));
  const std::scoped_lock lock(mutex_);
  for (const char* name : {"meminfo", "stat"}) {
    const LiveFile file{instance, name, cgroup, memory_bytes, cpus, {}};
    const auto inode = file.write();
    if (!inode) return inode.error();
    live_.insert_or_assign(*inode, file);
    ::fanotify_mark(reads_.get(), FAN_MARK_ADD, FAN_ACCESS_PERM, AT_FDCWD,
                    resource_path(instance, name).c_str());
  }
  return {};
}

Result<> ResourceFiles::publish_boot_id(const InstanceId& instance) {
  // Each boot makes this folder anew, and a copy is another instance.
  const std::string spool = InstanceFiles(instance).disk() + "/spool";
  struct statx made{};
  ::statx(AT_FDCWD, spool.c_str(), 0, STATX_INO | STATX_BTIME, &made);
  std::string id = sha256(fmt::format("{} {} {} {}", instance, made.stx_ino, made.stx_btime.tv_sec,
                                      made.stx_btime.tv_nsec));
  id.resize(36);
  id[8] = id[13] = id[18] = id[23] = '-';
  id[14] = '4';  // The version and the variant of a random UUID.
  id[19] = '8';
  RETURN_IF_ERROR(overwrite(resource_path(instance, "boot_id"), id + "\n"));
  return {};
}

void ResourceFiles::withdraw(const InstanceId& instance) {
  {
    const std::scoped_lock lock(mutex_);
    std::erase_if(live_, [&](const auto& entry) { return entry.second.instance == instance; });
  }
  std::ignore = remove_tree(resources_path + "/" + instance);
}

void ResourceFiles::withdraw_others() {
  for (const auto& instance : list_folder(resources_path)) {
    if (std::ranges::none_of(live_,
                             [&](const auto& entry) { return entry.second.instance == instance; }))
      withdraw(instance);
  }
}

void ResourceFiles::refresh(ino_t inode) {
  const std::scoped_lock lock(mutex_);
  const auto found = live_.find(inode);
  if (found == live_.end() || Clock::now() < found->second.fresh_until) return;
  std::ignore = found->second.write();
  found->second.fresh_until = after(10ms);
}

void ResourceFiles::serve_readers(const std::stop_token& stop) {
  std::array<fanotify_event_metadata, 16> events{};
  while (!stop.stop_requested()) {
    if (!wait_readable(reads_, after(1s))) continue;
    const ssize_t bytes = std::max(::read(reads_.get(), events.data(), sizeof events), 0L);
    for (const auto& event : std::span(events).first(bytes / sizeof events[0])) {
      const Fd file(event.fd);
      if (struct stat info{}; ::fstat(file.get(), &info) == 0) refresh(info.st_ino);
      const fanotify_response go_on{event.fd, FAN_ALLOW};
      std::ignore = ::write(reads_.get(), &go_on, sizeof go_on);
    }
  }
}

}  // namespace paddock
