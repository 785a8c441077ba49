#include "hosts/local/runtime.h"

#include <fmt/core.h>
#include <sys/mount.h>

#include <mutex>

#include "base/files.h"
#include "base/undo.h"
#include "crypto/base64.h"
#include "hosts/local/kernel_limits.h"
#include "hosts/local/outside_mounts.h"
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
json::array mounts(const InstanceId& instance, const InstanceRecord& record, const Cgroup& cgroup) {
  // A container can mount /sys for writing only if its engine has it so.
  const bool writes_sys = record.confinement() == Confinement::allowing_containers;
  json::array list{
      mount("proc", "/proc", "proc", "nosuid noexec nodev"),
      mount("sysfs", "/sys", "sysfs",
            writes_sys ? "nosuid noexec nodev" : "nosuid noexec nodev ro"),
      mount("devpts", "/dev/pts", "devpts",
            "nosuid noexec newinstance ptmxmode=0666 mode=0620 gid=5 max=256"),
  };
  for (const auto& bind : outside_mounts(instance, record, cgroup)) {
    std::string options = bind.writable ? "bind nodev" : "bind ro nosuid nodev";
    if (bind.writable && bind.is_shared) options += " nosuid";
    // Their sources mostly have this flag, and a restore could not take it away as crun does.
    if (bind.target.starts_with("/proc/") || bind.target.starts_with("/sys/")) options += " noexec";
    list.emplace_back(mount(bind.source, bind.target, "bind", options));
  }
  return list;
}

json::object process(Confinement confinement) {
  // Enough for package managers and sshd. Without NET_ADMIN and NET_RAW, the redirection holds.
  json::array capabilities = words(
      "CAP_AUDIT_WRITE CAP_CHOWN CAP_DAC_OVERRIDE CAP_FOWNER CAP_FSETID CAP_KILL "
      "CAP_NET_BIND_SERVICE CAP_SETFCAP CAP_SETGID CAP_SETPCAP CAP_SETUID CAP_SYS_CHROOT");
  if (confinement == Confinement::allowing_containers) {
    // All others, since a privileged container asks for them. They count only in its own
    // namespaces.
    const auto others = words(
        "CAP_AUDIT_CONTROL CAP_AUDIT_READ CAP_BLOCK_SUSPEND CAP_BPF CAP_CHECKPOINT_RESTORE "
        "CAP_DAC_READ_SEARCH CAP_IPC_LOCK CAP_IPC_OWNER CAP_LEASE CAP_LINUX_IMMUTABLE "
        "CAP_MAC_ADMIN CAP_MAC_OVERRIDE CAP_MKNOD CAP_NET_ADMIN CAP_NET_BROADCAST CAP_NET_RAW "
        "CAP_PERFMON CAP_SYSLOG CAP_SYS_ADMIN CAP_SYS_BOOT CAP_SYS_MODULE CAP_SYS_NICE "
        "CAP_SYS_PACCT CAP_SYS_PTRACE CAP_SYS_RAWIO CAP_SYS_RESOURCE CAP_SYS_TIME "
        "CAP_SYS_TTY_CONFIG CAP_WAKE_ALARM");
    capabilities.insert(capabilities.end(), others.begin(), others.end());
  }
  return {{"args", words(guest_path_inside)},
          {"cwd", "/"},
          {"env", words("HOME=/root")},
          {"user", {{"uid", 0}, {"gid", 0}}},
          {"rlimits", sandbox_resource_limits()},
          {"capabilities",
           {{"bounding", capabilities}, {"effective", capabilities}, {"permitted", capabilities}}}};
}

json::object isolation(Confinement confinement) {
  json::array namespaces;
  for (const char* type : {"pid", "mount", "network", "ipc", "uts", "cgroup"}) {
    namespaces.emplace_back(json::object{{"type", type}});
  }
  json::array ids;
  ids.emplace_back(
      json::object{{"containerID", 0}, {"hostID", first_sandbox_id}, {"size", sandbox_id_count}});
  // An engine sets up its network there. The kernel lets it change only what is the sandbox's own.
  const bool writes_settings = confinement == Confinement::allowing_containers;
  return {{"namespaces", std::move(namespaces)},
          {"uidMappings", ids},
          {"gidMappings", ids},
          {"readonlyPaths", words(writes_settings ? "" : "/proc/sys")},
          {"maskedPaths", words("/proc/keys /proc/timer_list /proc/sched_debug")},
          {"seccomp", seccomp_profile(confinement)}};
}

json::object common_config(Confinement confinement) {
  return {{"ociVersion", "1.0.2"},
          {"hostname", "sandbox"},
          {"root", {{"path", launch_root_path}}},
          {"process", process(confinement)},
          {"linux", isolation(confinement)}};
}

// crun takes a third of a boot to compile the seccomp profile, and leaves the result in its state
// folder. It can be given that in place of the profile.
class CompiledFilters {
 public:
  void add_to(json::object& config, Confinement confinement) {
    const std::scoped_lock lock(mutex_);
    if (const auto known = filters_.find(confinement); known != filters_.end())
      config["annotations"] = json::object{{"run.oci.seccomp_bpf_data", known->second}};
  }

  void learn_from(const InstanceId& booted, Confinement confinement) {
    const std::scoped_lock lock(mutex_);
    if (filters_.contains(confinement)) return;
    const auto filter = read_file(fmt::format("{}/{}/seccomp.bpf", runtime_state_path, booted));
    if (filter && !filter->empty()) filters_[confinement] = to_base64(*filter);
  }

 private:
  std::mutex mutex_;
  std::map<Confinement, std::string> filters_;
};

}  // namespace

Result<> prepare_runtime() {
  // crun refuses hybrid cgroups even when it is told to leave cgroups alone.
  ::umount2("/sys/fs/cgroup/unified", MNT_DETACH);
  for (const auto& folder : {runtime_state_path, scratch_path, launch_root_path}) {
    RETURN_IF_ERROR(make_folder(folder));
  }
  RETURN_IF_ERROR(prepare_outside_mounts());
  const auto crun = find_program("crun");
  return crun ? Result<>() : crun.error();
}

Result<> boot_guest(const InstanceId& instance, const InstanceRecord& record, const Cgroup& cgroup,
                    std::vector<Step> mounting, const std::stop_token& stop) {
  static const json::object usual = common_config(Confinement::usual);
  json::object config =
      record.confinement() == Confinement::usual ? usual : common_config(record.confinement());
  if (instance == trial_instance) config["process"].at("args").as_array().emplace_back("--trial");
  config["mounts"] = mounts(instance, record, cgroup);
  static CompiledFilters filters;
  filters.add_to(config, record.confinement());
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
               .setup = std::move(mounting),
               .stop = stop};
  crun.setup.emplace_back(step::NewSession{});
  const auto placed = cgroup.place(crun);
  auto booted = placed ? run_command(crun, 2min) : placed.error();
  if (booted) filters.learn_from(instance, record.confinement());
  return booted;
}

}  // namespace paddock
