#include "hosts/local/machines.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <csignal>
#include <set>

#include "base/files.h"
#include "base/ids.h"
#include "base/undo.h"
#include "hosts/local/dumps.h"
#include "hosts/local/kernel_limits.h"
#include "hosts/local/network.h"
#include "hosts/local/runtime.h"

namespace paddock {
namespace {

// Exists while a machine is being started, and so may lack its network or its disk limit.
std::string unfinished_mark(const std::string& machine) {
  return dumps_path + "/" + machine + ".starting";
}

// Exists while CRIU has a hold on a running machine.
std::string dumping_mark(const std::string& machine) {
  return dumps_path + "/" + machine + ".dumping";
}

// Besides the pages of its processes.
constexpr std::int64_t dump_overhead = mib;

}  // namespace

Machines::Machines(Pool& pool, KeptImages& images, CgroupRoots cgroups, Criu criu,
                   std::string guest)
    : pool_(pool),
      images_(images),
      cgroups_(std::move(cgroups)),
      criu_(std::move(criu)),
      guest_(std::move(guest)) {}

void Machines::recover() {
  dumps::sweep();
  for (const auto& machine : list_folder(machines_path)) {
    const Cgroup cgroup = cgroups_.of(machine);
    if (exists(unfinished_mark(machine)) || cgroup.guest_id() == 0) {
      std::ignore = cgroup.destroy();
    } else {
      cgroup.thaw();
      if (exists(dumping_mark(machine))) Criu::clean_up_after(cgroup);
      std::ignore = dumps::drop(machine);
    }
  }
  // A power cut may have kept the mark of a machine that is gone.
  for (const auto& name : list_folder(dumps_path))
    ::unlink(fmt::format("{}/{}", dumps_path, name).c_str());
  remove_unused_guests();
}

Result<> Machines::create(const MachineSpec& spec) {
  if (!is_id(spec.image, "img") && !is_id(spec.image, "m") && spec.image != empty_image) {
    return Error{Code::invalid_argument, "the image is not named by an id", {}};
  }
  if (auto kept = images_.keep(spec.image); !kept) return kept;
  const MachineFiles files(spec.machine);
  const MachineRecord record{.image = spec.image, .guest = guest_, .limits = spec.limits};
  if (!spec.snapshot.empty()) {
    if (auto copied = copy_disk({spec.snapshot, spec.machine}, {}); !copied) return copied;
    return files.save(record);
  }
  if (auto made = pool_.create(files.disk()); !made) return made;
  return files.populate(record);
}

Result<bool> Machines::start(const std::string& machine, const std::stop_token& stop) {
  const MachineFiles files(machine);
  const auto record = files.load();
  if (!record) return record.error();
  if (auto kept = images_.keep(record->image); !kept) return kept.error();
  if (auto ended = cgroups_.of(machine).destroy(); !ended) return ended.error();
  if (auto marked = open_file(unfinished_mark(machine), O_WRONLY | O_CREAT); !marked)
    return marked.error();

  const bool has_memory = dumps::exists_for(machine);
  const Cgroup cgroup = cgroups_.of(machine);
  // A disk that is full must still start, so that someone can make room.
  auto started = pool_.limit(files.disk(), 0);
  if (started) started = files.fit_overlay(*record);
  if (started) started = cgroup.create(record->limits);
  if (started)
    started =
        has_memory ? resume(machine, *record, cgroup, stop) : boot(machine, *record, cgroup, stop);
  if (started) return has_memory;
  std::ignore = cgroup.destroy();
  ::unlink(unfinished_mark(machine).c_str());
  return started.error();
}

Result<> Machines::boot(const std::string& machine, MachineRecord record, const Cgroup& cgroup,
                        const std::stop_token& stop) {
  const MachineFiles files(machine);
  if (std::exchange(record.guest, guest_) != guest_) {
    if (auto saved = files.save(record); !saved) return saved;
  }
  if (auto reset = files.reset_for_boot(); !reset) return reset;
  if (auto booted = boot_guest(machine, record, cgroup, stop); !booted) return booted;

  const Fd guest = cgroup.guest();
  if (!guest)
    return Error{Code::unavailable, "the guest ended as it started", "Run `paddock doctor`."};
  if (auto networked = set_up_network(guest); !networked) return networked;
  return finish_start(machine, record, cgroup);
}

Result<> Machines::resume(const std::string& machine, const MachineRecord& record,
                          const Cgroup& cgroup, const std::stop_token& stop) {
  if (!dumps::is_whole(machine)) {
    return Error{Code::conflict, "its memory cannot be restored: the dump is incomplete",
                 files_only_remedy};
  }
  const auto commit = [&] {
    if (dumps::has_connections(machine)) cgroup.each_process(&cut_outbound_connections);
    return finish_start(machine, record, cgroup);
  };
  const Criu::Restore request{machine, dumps::path(machine), commit, stop};
  if (auto restored = criu_.restore(request, record, cgroup); !restored) return restored;
  std::ignore = dumps::drop(machine);
  return {};
}

Result<> Machines::finish_start(const std::string& machine, const MachineRecord& record,
                                const Cgroup& cgroup) {
  const auto cpus = (record.limits.cpu_millis + 999) / 1000;
  cgroup.narrow_cpus(cpus, next_cpu_.fetch_add(cpus));
  // Not earlier: saved memory may hold more watches than it would be given now.
  if (auto limited = limit_file_watches(cgroup.guest()); !limited) return limited;
  if (auto limited = pool_.limit(MachineFiles(machine).disk(), record.limits.disk_bytes);
      !limited) {
    return limited;
  }
  // Once the processes run, the disk moves on and a dump must never be used again.
  if (auto retired = dumps::retire(machine); !retired) return retired;
  return remove_tree(unfinished_mark(machine));
}

Result<Fd> Machines::connect(const std::string& machine, const std::string& hostname) {
  const Fd guest = cgroups_.of(machine).guest();
  if (!guest) return Error{Code::not_found, "the machine is not running", {}};
  return connect_to_guest(guest, hostname);
}

Result<> Machines::dump(const Criu::Dump& request, const Cgroup& cgroup) {
  const std::string mark = dumping_mark(request.machine);
  if (auto marked = open_file(mark, O_WRONLY | O_CREAT); !marked) return marked.error();
  const Undo unmark([&] { ::unlink(mark.c_str()); });
  return criu_.dump(request, cgroup);
}

Result<> Machines::save_and_stop(const std::string& machine, const ChangeOptions& options) {
  const Cgroup cgroup = cgroups_.of(machine);
  const auto draft = dumps::begin_draft(machine);
  if (!draft) return draft.error();
  // The memory fits only the disk as it is now. So the disk is synced before the dump counts, and
  // from then on no process takes another step.
  const auto publish = [&] {
    auto done = options.check_room();
    if (done) done = pool_.sync();
    if (done) done = dumps::finish_draft(machine, false);
    if (done) done = dumps::publish_draft(machine, false);
    if (done) cgroup.each_process([](pid_t, const Fd& process) { send_signal(process, SIGKILL); });
    return done;
  };
  if (auto dumped = dump({machine, *draft, false, publish, options.stop}, cgroup); !dumped) {
    std::ignore = dumps::drop(machine);
    return dumped;
  }
  const auto synced = dumps::sync_names();
  return synced ? cgroup.destroy() : synced;
}

Result<> Machines::stop(const StopSpec& spec, const ChangeOptions& options) {
  if (spec.memory) return save_and_stop(spec.machine, options);
  const Cgroup cgroup = cgroups_.of(spec.machine);
  const bool was_running = cgroup.guest_id() != 0;
  auto done = cgroup.destroy();
  if (done) done = dumps::drop(spec.machine);
  return done && was_running ? pool_.sync() : done;
}

Result<> Machines::copy_disk(const CopySpec& spec, const std::stop_token& stop) {
  return pool_.copy(MachineFiles(spec.from).disk(), MachineFiles(spec.to).disk(), stop);
}

Result<> Machines::copy_with_memory(const CopySpec& spec, const ChangeOptions& options) {
  const auto draft = dumps::begin_draft(spec.to);
  if (!draft) return draft.error();
  // Any later, and the disk would be ahead of the memory.
  const auto copy = [&] { return copy_disk(spec, options.stop); };
  auto done = dump({spec.from, *draft, true, copy, options.stop}, cgroups_.of(spec.from));
  if (done) done = options.check_room();
  if (done) done = dumps::finish_draft(spec.to, spec.transient);
  return done ? dumps::publish_draft(spec.to, spec.transient) : done;
}

Result<> Machines::copy_at_rest(const CopySpec& spec, const std::stop_token& stop) {
  if (auto copied = copy_disk(spec, stop); !copied) return copied;
  return spec.memory && dumps::exists_for(spec.from)
             ? dumps::share(spec.from, spec.to, spec.transient)
             : Result<>();
}

Result<bool> Machines::copy(const CopySpec& spec, const ChangeOptions& options) {
  const Cgroup cgroup = cgroups_.of(spec.from);
  Result<> made;
  if (!cgroup.guest()) {
    made = copy_at_rest(spec, options.stop);
  } else {
    pool_.flush(MachineFiles(spec.from).disk());
    made = spec.memory
               ? copy_with_memory(spec, options)
               : cgroup.while_frozen([&] { return copy_disk(spec, options.stop); }, options.stop);
  }
  const bool has_memory = dumps::exists_for(spec.to);
  if (made && has_memory && !spec.transient) made = dumps::sync_names();
  return made ? Result<bool>(has_memory) : made.error();
}

Result<> Machines::destroy(const std::string& machine) {
  if (auto ended = cgroups_.of(machine).destroy(); !ended) return ended;
  if (auto dropped = dumps::drop(machine); !dropped) return dropped;
  if (auto removed = remove_tree(image_root(machine)); !removed) return removed;
  return pool_.destroy(MachineFiles(machine).disk());
}

Result<std::vector<MachineState>> Machines::list() {
  std::vector<MachineState> machines;
  for (const auto& name : list_folder(machines_path)) {
    if (!is_id(name, "m")) continue;
    machines.push_back({name, cgroups_.of(name).guest_id() != 0, dumps::exists_for(name),
                        pool_.usage(MachineFiles(name).disk()), dumps::bytes(name)});
  }
  if (auto committed = pool_.commit(); !committed) return committed.error();
  return machines;
}

std::int64_t Machines::unsaved_bytes(const std::string& machine) {
  const Cgroup cgroup = cgroups_.of(machine);
  return cgroup.guest_id() == 0 ? 0 : cgroup.held_bytes() + dump_overhead;
}

Statistics Machines::statistics(const std::string& machine) {
  const Cgroup cgroup = cgroups_.of(machine);
  const bool running = cgroup.guest_id() != 0;
  return {.running = running,
          .cpu_ms = cgroup.cpu_ms(),
          .disk_bytes = pool_.usage(MachineFiles(machine).disk()),
          .memory_kills = cgroup.memory_kills(),
          .refused_processes = cgroup.refused_processes(),
          .memory_bytes = cgroup.memory_bytes(),
          .processes = cgroup.processes(),
          .dump_bytes = running ? cgroup.held_bytes() : dumps::bytes(machine),
          .below_memory_limit = running && !cgroup.has_reached_memory_limit()};
}

void Machines::remove_unused_guests() {
  const auto guests = list_folder(guests_path);
  if (guests.size() == 1) return;
  std::set<std::string> used{guest_};
  for (const auto& name : list_folder(machines_path)) {
    if (const auto record = MachineFiles(name).load()) used.insert(record->guest);
  }
  for (const auto& guest : guests) {
    if (!used.contains(guest)) std::ignore = remove_tree(fmt::format("{}/{}", guests_path, guest));
  }
}

}  // namespace paddock
