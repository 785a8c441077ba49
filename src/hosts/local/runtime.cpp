#include "hosts/local/runtime.h"

#include <fmt/core.h>
#include <sys/mount.h>

#include "base/files.h"
#include "base/undo.h"
#include "hosts/local/kernel_limits.h"
#include "hosts/local/seccomp.h"

namespace paddock {
namespace {

const std::string runtime_state_path = private_root + "/crun";

json::array words(std::string_view text) {
  const auto list = split(text, ' ');
  return json::array(list.begin(), list.end());
}

json::object mount(std::string_view source, std::string_view target, std::string_view type,
                   std::string_view options) {
  return {{"source", source}, {"destination", target}, {"type", type}, {"options", words(options)}};
}

// There is no tmpfs here, not even for /dev or to mask a folder: a dump runs tar for each one, and
// its pages could pin the sandbox's memory when no process is left to kill.
json::array mounts(const InstanceFiles& files, const InstanceRecord& record) {
  json::array list{
      mount("proc", "/proc", "proc", "nosuid noexec nodev"),
      mount("sysfs", "/sys", "sysfs", "nosuid noexec nodev ro"),
      mount("devpts", "/dev/pts", "devpts",
            "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5 max=256"),
      mount(guests_path + "/" + record.guest, guest_path_inside, "bind", "bind ro nosuid nodev"),
  };
  for (const auto& bind : files.binds()) {
    list.emplace_back(mount(bind.source, bind.target, "bind", "bind nodev"));
  }
  return list;
}

json::object process() {
  // Enough for package managers and sshd. Without NET_ADMIN and NET_RAW, the network rules hold.
  const auto capabilities = words(
      "CAP_AUDIT_WRITE CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_KILL "
      "CAP_NET_BIND_SERVICE CAP_SETFCAP CAP_SETGID CAP_SETPCAP CAP_SETUID CAP_SYS_CHROOT");
  return {{"args", words(guest_path_inside)},
          {"cwd", "/"},
          {"env", words("HOME=/root")},
          {"user", {{"uid", 0}, {"gid", 0}}},
          {"rlimits", sandbox_resource_limits()},
          {"capabilities",
           {{"bounding", capabilities}, {"effective", capabilities}, {"permitted", capabilities}}}};
}

json::object isolation() {
  json::array namespaces;
  for (const char* type : {"pid", "mount", "network", "ipc", "uts", "cgroup"}) {
    namespaces.emplace_back(json::object{{"type", type}});
  }
  json::array ids;
  ids.emplace_back(
      json::object{{"containerID", 0}, {"hostID", first_sandbox_id}, {"size", sandbox_id_count}});
  return {{"namespaces", std::move(namespaces)},
          {"uidMappings", ids},
          {"gidMappings", ids},
          {"readonlyPaths", words("/proc/sys")},
          {"maskedPaths", words("/proc/keys /proc/timer_list /proc/sched_debug")},
          {"seccomp", seccomp_profile()}};
}

}  // namespace

Result<> prepare_runtime() {
  // crun refuses hybrid cgroups even when it is told to leave cgroups alone.
  ::umount2("/sys/fs/cgroup/unified", MNT_DETACH);
  for (const auto& folder : {runtime_state_path, scratch_path, launch_root_path}) {
    RETURN_IF_ERROR(make_folder(folder));
  }
  const auto crun = find_program("crun");
  return crun ? Result<>() : crun.error();
}

Result<> boot_guest(const InstanceId& instance, const InstanceRecord& record, const Cgroup& cgroup,
                    const std::stop_token& stop) {
  static const json::object same_for_all{{"ociVersion", "1.0.2"},
                                         {"hostname", "sandbox"},
                                         {"root", {{"path", launch_root_path}}},
                                         {"process", process()},
                                         {"linux", isolation()}};
  const InstanceFiles files(instance);
  json::object config = same_for_all;
  if (instance == trial_instance) config["process"].at("args").as_array().emplace_back("--trial");
  config["mounts"] = mounts(files, record);
  const auto users = make_user_namespace(instance);
  if (!users) return users.error();
  config["linux"]
      .at("namespaces")
      .as_array()
      .push_back(
          {{"type", "user"}, {"path", fmt::format("/proc/{}/fd/{}", ::getpid(), users->get())}});

  // crun is needed only for the start. From then on the cgroup is the record.
  const std::string bundle = scratch_path + "/" + instance;
  const Undo forget([&] {
    std::ignore = remove_tree(bundle);
    std::ignore = remove_tree(runtime_state_path + "/" + instance);
  });
  RETURN_IF_ERROR(make_folder(bundle));
  RETURN_IF_ERROR(replace_file(bundle + "/config.json", to_text(config), 0600));

  Command crun{.argv = {"crun", "--cgroup-manager=disabled", "--root", runtime_state_path, "run",
                        "--detach", "--no-new-keyring", "--bundle", bundle, instance},
               .setup = files.mount_root(record),
               .stop = stop};
  const auto placed = cgroup.place(crun);
  return placed ? run_command(crun, 2min) : placed.error();
}

}  // namespace paddock
