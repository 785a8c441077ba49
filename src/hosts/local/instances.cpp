#include "hosts/local/instances.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <future>
#include <set>

#include "base/files.h"
#include "base/ids.h"
#include "base/log.h"
#include "base/undo.h"
#include "hosts/local/dumps.h"
#include "hosts/local/earlier_dumps.h"
#include "hosts/local/kernel_limits.h"
#include "hosts/local/network.h"
#include "hosts/local/outside_mounts.h"
#include "hosts/local/runtime.h"

namespace paddock {
namespace {

// Exists while an instance is being started, and so may lack its network or its disk limit.
std::string unfinished_mark(const InstanceId& instance) {
  return dumps_path + "/" + instance + ".starting";
}

// Exists while CRIU has a hold on a running instance.
std::string dumping_mark(const InstanceId& instance) {
  return dumps_path + "/" + instance + ".dumping";
}

// Besides the pages of its processes.
constexpr std::int64_t dump_overhead = mib;

}  // namespace

Instances::Instances(Pool& pool, KeptImages& images, FolderGrants& grants,
                     std::unique_ptr<ResourceFiles> resource_files, CgroupRoots cgroups,
                     SharedMemory& shared_memory, Criu criu, std::string guest)
    : pool_(pool),
      images_(images),
      grants_(grants),
      resource_files_(std::move(resource_files)),
      cgroups_(std::move(cgroups)),
      shared_memory_(shared_memory),
      criu_(std::move(criu)),
      guest_(std::move(guest)) {}

void Instances::recover() {
  dumps::sweep();
  for (const auto& instance : list_folder(instances_path)) {
    const Cgroup cgroup = cgroups_.of(instance);
    if (exists(unfinished_mark(instance)) || cgroup.guest_id() == 0) {
      std::ignore = cgroup.destroy();
    } else {
      cgroup.thaw();
      std::ignore = dumps::drop(instance);
      const auto record = InstanceFiles(instance).load();
      if (!record) continue;
      if (exists(dumping_mark(instance))) Criu::clean_up_after(cgroup, record->confinement());
      std::ignore = limit_disks(instance, *record);
      shared_memory_.track(instance, cgroup, record->limits.memory_bytes);
      std::ignore = resource_files_->publish(instance, cgroup, record->limits.memory_bytes,
                                             cpus_of(cgroup.guest_id()));
    }
  }
  resource_files_->withdraw_others();
  for (const auto& instance : list_folder(earlier_dumps_path)) {
    if (cgroups_.of(instance).guest_id() == 0) earlier_dumps::drop(instance);
  }
  // A power cut may have kept the mark of an instance that is gone.
  for (const auto& name : list_folder(dumps_path))
    ::unlink(fmt::format("{}/{}", dumps_path, name).c_str());
  remove_unused_guests();
}

void Instances::move_off_the_cache(const ChangeOptions& options) {
  for (const auto& instance : list_folder(instances_path)) {
    if (cgroups_.of(instance).guest_id() == 0) continue;
    const InstanceFiles files(instance);
    const auto record = files.load();
    if (!record || !images_.keep(record->image) || !files.image_has_moved(*record)) continue;
    const auto saved = save_and_stop(instance, options);
    // One that is saved and does not start is asleep, and its next use tries again.
    const auto moved = saved ? start(instance, std::nullopt, {}) : saved.error();
    if (!moved) log("cannot move {} off the cache: {}", instance, moved.error().cause);
  }
}

Result<> Instances::create(const InstanceSpec& spec) {
  if (!is_id(spec.image, "img") && !is_id(spec.image, "m") && spec.image != empty_image) {
    return Error{Code::invalid_argument, "the image is not named by an id", {}};
  }
  RETURN_IF_ERROR(images_.keep(spec.image));
  const InstanceFiles files(spec.instance);
  const InstanceRecord record{.image = spec.image, .guest = guest_, .limits = spec.limits};
  if (!spec.snapshot.empty()) {
    RETURN_IF_ERROR(copy_disk({spec.snapshot, spec.instance}, {}));
    return files.save(record);
  }
  RETURN_IF_ERROR(pool_.create(files.disk()));
  return files.populate(record);
}

Result<> Instances::create_volume(const InstanceId& volume, std::int64_t bytes) {
  Limits limits = lowest_limits;
  limits.disk_bytes = bytes;
  RETURN_IF_ERROR(create({volume, empty_image, limits}));
  // Its sandboxes may work as any user.
  if (::chmod((InstanceFiles(volume).disk() + "/workspace").c_str(), 0777) != 0)
    return os_error("make", "the volume");
  return pool_.commit();
}

Result<InstanceRecord> Instances::record_for_start(
    const InstanceId& instance, const std::optional<InstanceSettings>& settings) {
  const InstanceFiles files(instance);
  const auto stored = files.load();
  if (!stored) return stored;
  InstanceRecord record = *stored;
  const bool boots = !dumps::exists_for(instance);
  if (boots) record.guest = guest_;
  if (settings) {
    if (!boots && record.allows_containers && !settings->allows_containers)
      return Error{Code::conflict, "its profile no longer allows containers", files_only_remedy};
    if (boots) record.allows_containers = settings->allows_containers;
    record.limits = settings->limits;
    record.mounts = settings->mounts;
  }
  for (const SharedMount& mount : record.mounts) {
    RETURN_IF_ERROR(mount_target(mount.target));
    if (!mount.volume.empty() ||
        std::ranges::count(record.folders, mount.folder, &FolderGrant::id) > 0)
      continue;
    const auto grant = grants_.find(mount.folder);
    if (!grant) {
      return Error{Code::denied, "nobody has handed over the folder for " + mount.target,
                   "Use `paddock new --mount` on the gateway's machine."};
    }
    record.folders.push_back(*grant);
  }
  // A disk that is full must still start, so that someone can make room.
  RETURN_IF_ERROR(pool_.limit(files.disk(), 0));
  if (record != *stored) RETURN_IF_ERROR(files.save(record));
  return record;
}

// Each instance gets the next ones in turn.
CpuList Instances::choose_cpus(const Limits& limits) {
  CpuList cpus = cpus_of(0);
  const std::size_t count = std::min<std::size_t>((limits.cpu_millis + 999) / 1000, cpus.size());
  const auto first = static_cast<std::ptrdiff_t>(next_cpu_.fetch_add(count) % cpus.size());
  std::ranges::rotate(cpus, cpus.begin() + first);
  cpus.resize(count);
  std::ranges::sort(cpus);
  return cpus;
}

Result<> Instances::limit_disks(const InstanceId& instance, const InstanceRecord& record) {
  for (const SharedMount& mount : record.mounts) {
    if (mount.volume.empty()) continue;
    const InstanceFiles files(mount.volume);
    const auto volume = files.load();
    RETURN_IF_ERROR(volume ? pool_.limit(files.disk(), volume->limits.disk_bytes) : volume.error());
  }
  return pool_.limit(InstanceFiles(instance).disk(), record.limits.disk_bytes);
}

Result<bool> Instances::start(const InstanceId& instance,
                              const std::optional<InstanceSettings>& settings,
                              const std::stop_token& stop, SharedMemory::Holder holder) {
  const auto record = record_for_start(instance, settings);
  if (!record) return record.error();
  RETURN_IF_ERROR(images_.keep(record->image));
  RETURN_IF_ERROR(end_processes(instance));
  RETURN_IF_ERROR(open_file(unfinished_mark(instance), O_WRONLY | O_CREAT));

  const bool has_memory = dumps::exists_for(instance);
  const auto started =
      launch({instance, *record, cgroups_.of(instance), choose_cpus(record->limits),
              settings ? settings->user : "", stop, std::move(holder)});
  if (started) return has_memory;
  std::ignore = end_processes(instance);
  ::unlink(unfinished_mark(instance).c_str());
  return started.error();
}

Result<> Instances::launch(const Launch& how) {
  const InstanceFiles files(how.instance);
  RETURN_IF_ERROR(files.fit_overlay(how.record));
  RETURN_IF_ERROR(how.cgroup.create(how.record.limits));
  if (how.record.confinement() == Confinement::allowing_containers)
    RETURN_IF_ERROR(how.cgroup.delegate());
  RETURN_IF_ERROR(
      resource_files_->publish(how.instance, how.cgroup, how.record.limits.memory_bytes, how.cpus));
  const auto shared = open_shared_sources(how.instance, how.record, how.user);
  if (!shared) return shared.error();
  std::vector<Step> mounting = shared->steps;
  std::ranges::move(files.mount_root(how.record), std::back_inserter(mounting));
  return dumps::exists_for(how.instance) ? resume(how, std::move(mounting))
                                         : boot(how, std::move(mounting));
}

Result<> Instances::boot(const Launch& how, std::vector<Step> mounting) {
  RETURN_IF_ERROR(InstanceFiles(how.instance).reset_for_boot(how.record.confinement()));
  RETURN_IF_ERROR(ResourceFiles::publish_boot_id(how.instance));
  auto booted = boot_guest(how.instance, how.record, how.cgroup, std::move(mounting), how.stop);
  if (!booted && booted.error().code != Code::exhausted && !how.record.mounts.empty())
    booted.error().remedy = "Each mount needs a path where a folder is, or can be made.";
  if (!booted) return booted;
  const Fd guest = how.cgroup.guest();
  if (!guest)
    return Error{Code::unavailable, "the guest ended as it started", "Run `paddock doctor`."};
  RETURN_IF_ERROR(make_network(guest, how.record.confinement()));
  auto rules = std::async(std::launch::async,
                          [&] { return load_network_rules(guest, how.record.confinement()); });
  RETURN_IF_ERROR(apply_limits(how));
  RETURN_IF_ERROR(rules.get());
  return finish_start(how);
}

Result<> Instances::resume(const Launch& how, std::vector<Step> mounting) {
  if (!dumps::is_whole(how.instance))
    return Error{Code::conflict, "its memory cannot be restored: the dump is incomplete",
                 files_only_remedy};
  RETURN_IF_ERROR(ResourceFiles::publish_boot_id(how.instance));
  const auto commit = [&] {
    if (dumps::has_connections(how.instance)) how.cgroup.each_process(&cut_outbound_connections);
    const auto limited = apply_limits(how);
    return limited ? finish_start(how) : limited;
  };
  const Criu::Restore request{how.instance, dumps::path(how.instance), std::move(mounting), commit,
                              how.stop,     how.holder.get()};
  RETURN_IF_ERROR(criu_.restore(request, how.record, how.cgroup));
  shared_memory_.track(how.instance, how.cgroup, how.record.limits.memory_bytes, how.holder);
  earlier_dumps::keep_restored(how.instance, dumps::retired_path(how.instance));
  std::ignore = dumps::drop(how.instance);
  return {};
}

Result<> Instances::apply_limits(const Launch& how) {
  if (how.cpus != cpus_of(0)) how.cgroup.assign_cpus(how.cpus);
  // Not earlier: saved memory may hold more watches than it would be given now.
  RETURN_IF_ERROR(limit_file_watches(how.cgroup.guest()));
  return limit_disks(how.instance, how.record);
}

Result<> Instances::finish_start(const Launch& how) {
  // Once the processes run, the disk moves on and a dump must never be used again.
  RETURN_IF_ERROR(dumps::retire(how.instance));
  return remove_tree(unfinished_mark(how.instance));
}

Result<> Instances::resize(const InstanceId& instance, const Limits& limits) {
  const InstanceFiles files(instance);
  auto record = files.load();
  if (!record) return record.error();
  const Statistics now = statistics(instance);
  const Limits before = std::exchange(record->limits, limits);
  // With some room, or the kernel would kill a process at once.
  const std::int64_t held = now.running ? now.dump_bytes : now.saved_memory_bytes;
  if (limits.memory_bytes < before.memory_bytes && held > limits.memory_bytes / 10 * 9) {
    return Error{Code::conflict, "its processes hold " + rough_size(held) + " of memory",
                 "End some, or ask for more."};
  }
  if (limits.disk_bytes < before.disk_bytes && now.disk_bytes > limits.disk_bytes)
    return Error{Code::conflict, "its files take " + rough_size(now.disk_bytes),
                 "Delete some, or ask for more."};
  if (!now.running) return {};

  // The record lies on the disk, which may be full.
  RETURN_IF_ERROR(pool_.limit(files.disk(), 0));
  const auto saved = files.save(*record);
  RETURN_IF_ERROR(pool_.limit(files.disk(), (saved ? limits : before).disk_bytes));
  if (!saved) return saved;
  const Cgroup cgroup = cgroups_.of(instance);
  RETURN_IF_ERROR(cgroup.change_limits(limits));
  shared_memory_.track(instance, cgroup, limits.memory_bytes);
  if (limits.cpu_millis != before.cpu_millis) cgroup.assign_cpus(choose_cpus(limits));
  return resource_files_->publish(instance, cgroup, limits.memory_bytes,
                                  cpus_of(cgroup.guest_id()));
}

Result<> Instances::end_processes(const InstanceId& instance) {
  RETURN_IF_ERROR(cgroups_.of(instance).destroy());
  resource_files_->withdraw(instance);
  shared_memory_.forget(instance);
  earlier_dumps::drop(instance);
  return {};
}

Result<Fd> Instances::connect(const InstanceId& instance, const std::string& hostname) {
  const Fd guest = cgroups_.of(instance).guest();
  if (!guest) return Error{Code::not_found, "the machine is not running", {}};
  return connect_to_guest(guest, hostname);
}

Result<> Instances::dump(Criu::Dump request, const Cgroup& cgroup) {
  const auto holder = shared_memory_.closest_to(earlier_dumps::path(request.instance));
  request.holder = holder.get();
  const std::string mark = dumping_mark(request.instance);
  RETURN_IF_ERROR(open_file(mark, O_WRONLY | O_CREAT));
  const Undo unmark([&] { ::unlink(mark.c_str()); });
  const auto record = InstanceFiles(request.instance).load();
  return record ? criu_.dump(request, *record, cgroup) : record.error();
}

Result<> Instances::save_and_stop(const InstanceId& instance, const ChangeOptions& options) {
  const Cgroup cgroup = cgroups_.of(instance);
  const auto draft = dumps::begin_draft(instance);
  if (!draft) return draft.error();
  // The memory fits only the disk as it is now. So the disk is synced before the dump counts, and
  // from then on no process takes another step.
  const auto publish = [&] {
    auto done = options.check_room();
    if (done) done = pool_.sync();
    if (done) done = dumps::finish_draft(instance, unsaved_bytes(instance), false);
    if (done) done = dumps::publish_draft(instance, false);
    if (done) cgroup.each_process([](pid_t, const Fd& process) { send_signal(process, SIGKILL); });
    return done;
  };
  if (auto dumped = dump({instance, *draft, false, publish, options.stop}, cgroup); !dumped) {
    std::ignore = dumps::drop(instance);
    return dumped;
  }
  const auto synced = dumps::sync_names();
  return synced ? end_processes(instance) : synced;
}

Result<> Instances::stop(const StopSpec& spec, const ChangeOptions& options) {
  if (spec.memory) return save_and_stop(spec.instance, options);
  const Cgroup cgroup = cgroups_.of(spec.instance);
  const bool was_running = cgroup.guest_id() != 0;
  auto done = end_processes(spec.instance);
  if (done) done = dumps::drop(spec.instance);
  return done && was_running ? pool_.sync() : done;
}

Result<> Instances::copy_disk(const CopySpec& spec, const std::stop_token& stop) {
  return pool_.copy(InstanceFiles(spec.from).disk(), InstanceFiles(spec.to).disk(), stop);
}

Result<> Instances::copy_with_memory(const CopySpec& spec, const ChangeOptions& options) {
  const auto draft = dumps::begin_draft(spec.to);
  if (!draft) return draft.error();
  // Any later, and the disk would be ahead of the memory.
  std::int64_t memory_bytes = 0;
  const auto copy = [&] {
    memory_bytes = unsaved_bytes(spec.from);
    return copy_disk(spec, options.stop);
  };
  auto done = dump({spec.from, *draft, true, copy, options.stop}, cgroups_.of(spec.from));
  if (done) done = options.check_room();
  if (done) done = dumps::finish_draft(spec.to, memory_bytes, spec.transient);
  if (done) done = dumps::publish_draft(spec.to, spec.transient);
  if (done) earlier_dumps::keep_saved(spec.from, dumps::path(spec.to), spec.transient);
  return done;
}

Result<> Instances::copy_at_rest(const CopySpec& spec, const std::stop_token& stop) {
  RETURN_IF_ERROR(copy_disk(spec, stop));
  return spec.memory && dumps::exists_for(spec.from)
             ? dumps::share(spec.from, spec.to, spec.transient)
             : Result<>();
}

Result<bool> Instances::copy(const CopySpec& spec, const ChangeOptions& options) {
  const Cgroup cgroup = cgroups_.of(spec.from);
  Result<> made;
  if (!cgroup.guest()) {
    made = copy_at_rest(spec, options.stop);
  } else {
    pool_.flush(InstanceFiles(spec.from).disk());
    made = spec.memory
               ? copy_with_memory(spec, options)
               : cgroup.while_frozen([&] { return copy_disk(spec, options.stop); }, options.stop);
  }
  const bool has_memory = dumps::exists_for(spec.to);
  if (made && has_memory && !spec.transient) made = dumps::sync_names();
  return made ? Result<bool>(has_memory) : made.error();
}

Result<> Instances::destroy(const InstanceId& instance) {
  RETURN_IF_ERROR(end_processes(instance));
  RETURN_IF_ERROR(dumps::drop(instance));
  RETURN_IF_ERROR(remove_tree(image_root(instance)));
  return pool_.destroy(InstanceFiles(instance).disk());
}

Result<std::vector<InstanceState>> Instances::list() {
  std::vector<InstanceState> instances;
  for (const auto& name : list_folder(instances_path)) {
    if (!is_id(name, "m")) continue;
    instances.push_back({name, cgroups_.of(name).guest_id() != 0, dumps::exists_for(name),
                         pool_.usage(InstanceFiles(name).disk()), dumps::bytes(name)});
  }
  RETURN_IF_ERROR(pool_.commit());
  return instances;
}

std::int64_t Instances::unsaved_bytes(const InstanceId& instance) {
  const Cgroup cgroup = cgroups_.of(instance);
  return cgroup.guest_id() == 0 ? 0 : cgroup.held_bytes() + dump_overhead;
}

Statistics Instances::statistics(const InstanceId& instance) {
  const Cgroup cgroup = cgroups_.of(instance);
  const bool running = cgroup.guest_id() != 0;
  const std::int64_t dump_bytes = running ? cgroup.held_bytes() : dumps::bytes(instance);
  return {.running = running,
          .cpu_ms = cgroup.cpu_ms(),
          .disk_bytes = pool_.usage(InstanceFiles(instance).disk()),
          .memory_kills = cgroup.memory_kills(),
          .refused_processes = cgroup.refused_processes(),
          .memory_bytes = cgroup.memory_bytes(),
          .processes = cgroup.processes(),
          .dump_bytes = dump_bytes,
          .below_memory_limit = running && !cgroup.has_reached_memory_limit(),
          .shared_bytes =
              running ? cgroup.shared_bytes() : dump_bytes - shared_memory_.bytes_to_load(instance),
          .sharers = shared_memory_.sharers(instance),
          .saved_memory_bytes = dumps::memory_bytes(instance),
          .cached_bytes = cgroup.cached_bytes()};
}

void Instances::remove_unused_guests() {
  const auto guests = list_folder(guests_path);
  if (guests.size() == 1) return;
  std::set<std::string> used{guest_};
  for (const auto& name : list_folder(instances_path)) {
    if (const auto record = InstanceFiles(name).load()) used.insert(record->guest);
  }
  for (const auto& guest : guests) {
    if (!used.contains(guest)) std::ignore = remove_tree(fmt::format("{}/{}", guests_path, guest));
  }
}

}  // namespace paddock
