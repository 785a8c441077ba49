#include "hosts/local/cgroup_roots.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/ids.h"

namespace paddock {
namespace {

constexpr std::string_view leaf = "/paddock-self";
constexpr std::string_view holders_name = "holders";

Result<> enter_systemd_scope(const InstanceId& instance) {
  const auto scope = fmt::format("paddock-{}-{}.scope", instance, random_text(4));
  // A guest ignores SIGTERM, so a shutdown would wait out systemd's usual 90 seconds.
  std::vector<std::string> properties{fmt::format("PIDs au 1 {}", ::getpid()), "Delegate b true",
                                      fmt::format("TasksMax t {}", UINT64_MAX),
                                      "TimeoutStopUSec t 5000000", "OOMPolicy s continue"};
  const auto start = [&] {
    const auto line = fmt::format(
        "busctl call org.freedesktop.systemd1 /org/freedesktop/systemd1 "
        "org.freedesktop.systemd1.Manager StartTransientUnit ssa(sv)a(sa(sv)) {} fail {} {} 0",
        scope, properties.size(), join({properties.begin(), properties.end()}, " "));
    const auto words = split(line, ' ');
    return run_command({.argv = {words.begin(), words.end()}}, 60s);
  };
  // Newer versions end a whole scope when one process in it runs out of memory. Older ones do not,
  // and do not know the property.
  if (!start()) {
    properties.pop_back();
    if (auto started = start(); !started) {
      return Error{Code::unavailable, "systemd gave no scope: " + started.error().cause,
                   "Install and start dbus."};
    }
  }

  const auto moved = [&] {
    return read_file("/proc/self/cgroup").value_or("").find(scope) != std::string::npos;
  };
  if (poll_until(moved, 60s)) return {};
  return Error{Code::unavailable, "systemd did not start " + scope, "See `journalctl -e`."};
}

// In v2 a cgroup hands controllers to its children only while it has no process of its own.
Result<> hand_down_controllers(const std::string& folder) {
  const auto enable = [&] {
    return write_control(folder + "/cgroup.subtree_control", "+cpu +memory +pids");
  };
  auto enabled = enable();
  if (!enabled && enabled.error().code == Code::conflict) {
    const std::string child = folder + std::string(leaf);
    RETURN_IF_ERROR(make_folder(child));
    const std::string members = read_file(folder + "/cgroup.procs").value_or("");
    for (const auto pid : split(members, '\n')) {
      std::ignore = write_control(child + "/cgroup.procs", pid);
    }
    enabled = enable();
  }
  if (enabled) return {};
  return Error{Code::unavailable, enabled.error().cause,
               "Start the gateway in a cgroup that has the cpu, memory and pids controllers."};
}

// A gateway must start on a full disk. The old file has a block already, and one write replaces it.
Result<> save_even_if_full(const std::string& path, std::string text) {
  const std::string old = read_file(path).value_or("");
  if (trim(old) == text) return {};
  auto replaced = replace_file(path, text, 0600);
  if (replaced || replaced.error().code != Code::exhausted) return replaced;
  text.resize(std::max(text.size(), old.size()), ' ');
  return write_control(path, text);
}

// Fails, as it should, while an instance runs below.
bool remove_root(const CgroupPath& root) {
  bool gone = true;
  std::ignore = Cgroup(root.child(holders_name)).destroy();
  for (const auto& folder : root.distinct_folders()) {
    gone = (::rmdir(folder.c_str()) == 0 || errno == ENOENT) && gone;
  }
  return gone;
}

}  // namespace

Result<CgroupPath> own_cgroup() {
  return locate_cgroup(read_file("/proc/self/mountinfo").value_or(""),
                       read_file("/proc/self/cgroup").value_or(""));
}

CgroupRoots::CgroupRoots(std::string record)
    : record_(std::move(record)),
      roots_(decode_text<std::vector<CgroupPath>>(read_file(record_).value_or(""))
                 .value_or(std::vector<CgroupPath>())) {}

Result<> CgroupRoots::establish(const InstanceId& instance) {
  if (exists("/run/systemd/system")) {
    RETURN_IF_ERROR(enter_systemd_scope(instance));
  }
  auto own = own_cgroup();
  if (!own) return own.error();
  for (auto& entry : own->folders) {
    if (entry.second.ends_with(leaf)) entry.second.resize(entry.second.size() - leaf.size());
  }

  const CgroupPath root = own->child("paddock-" + instance);
  std::erase_if(roots_, [&](const CgroupPath& old) { return old == root || remove_root(old); });
  roots_.push_back(root);
  RETURN_IF_ERROR(save_even_if_full(record_, to_text(encode(roots_))));

  for (const auto& folder : root.child(holders_name).distinct_folders()) {
    RETURN_IF_ERROR(make_folder(folder));
  }
  if (!root.unified) return {};
  RETURN_IF_ERROR(hand_down_controllers(own->folders.at("pids")));
  return hand_down_controllers(root.folders.at("pids"));
}

Result<> CgroupRoots::destroy() const {
  for (const auto& root : roots_) {
    for (const auto& folder : root.distinct_folders()) {
      for (const auto& name : list_folder(folder)) {
        if (!is_id(name, "m")) continue;
        RETURN_IF_ERROR(Cgroup(root.child(name)).destroy());
      }
    }
    if (!remove_root(root)) return os_error("remove the cgroup", root.folders.at("pids"));
  }
  return {};
}

Cgroup CgroupRoots::of_holders() const { return Cgroup(roots_.back().child(holders_name)); }

Cgroup CgroupRoots::of(const InstanceId& instance) const {
  for (const auto& root : roots_) {
    const CgroupPath path = root.child(instance);
    if (std::ranges::any_of(path.distinct_folders(), &exists)) return Cgroup(path);
  }
  return Cgroup(roots_.back().child(instance));
}

}  // namespace paddock
