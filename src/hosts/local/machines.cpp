#include "hosts/local/machines.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <set>

#include "base/files.h"
#include "base/ids.h"
#include "hosts/local/dumps.h"
#include "hosts/local/kernel_limits.h"
#include "hosts/local/network.h"
#include "hosts/local/runtime.h"

namespace paddock {
namespace {

// Exists while a machine is being started, and so may lack its network or its disk limit.
std::string unfinished_mark(const std::string& machine) {
  return dumps::path(machine) + ".starting";
}

}  // namespace

Machines::Machines(std::unique_ptr<Pool> pool, CgroupRoots cgroups, Criu criu, std::string guest)
    : pool_(std::move(pool)),
      cgroups_(std::move(cgroups)),
      criu_(std::move(criu)),
      guest_(std::move(guest)) {}

void Machines::recover() {
  dumps::sweep();
  for (const auto& machine : list()) {
    const Cgroup cgroup = cgroups_.of(machine.machine);
    if (exists(unfinished_mark(machine.machine)) || !machine.running) {
      std::ignore = cgroup.destroy();
      ::unlink(unfinished_mark(machine.machine).c_str());
    } else {
      cgroup.thaw();
      std::ignore = dumps::drop(machine.machine);
    }
  }
  remove_unused_guests();
}

Result<> Machines::create(const MachineSpec& spec) {
  if (!is_id(spec.image, "img") && !is_id(spec.image, "m") && spec.image != empty_image) {
    return Error{Code::invalid_argument, "the image is not named by an id", {}};
  }
  const MachineFiles files(spec.machine);
  const MachineRecord record{.image = spec.image, .guest = guest_, .limits = spec.limits};
  if (!spec.snapshot.empty()) {
    if (auto copied = copy_disk({spec.snapshot, spec.machine}); !copied) return copied;
    return files.save(record);
  }
  if (auto made = pool_->create(files.disk()); !made) return made;
  return files.populate(record);
}

Result<bool> Machines::start(const std::string& machine) {
  const MachineFiles files(machine);
  const auto record = files.load();
  if (!record) return record.error();
  if (!exists(image_root(record->image))) {
    return Error{Code::unavailable, "the image " + record->image + " is missing from the cache",
                 "Restore the cache folder from a backup."};
  }
  if (auto ended = cgroups_.of(machine).destroy(); !ended) return ended.error();
  if (auto marked = open_file(unfinished_mark(machine), O_WRONLY | O_CREAT); !marked)
    return marked.error();

  const bool has_memory = dumps::exists_for(machine);
  const Cgroup cgroup = cgroups_.of(machine);
  // A disk that is full must still start, so that someone can make room.
  auto started = pool_->limit(files.disk(), 0);
  if (started) started = cgroup.create(record->limits);
  if (started)
    started = has_memory ? resume(machine, *record, cgroup) : boot(machine, *record, cgroup);
  if (started) return has_memory;
  std::ignore = cgroup.destroy();
  ::unlink(unfinished_mark(machine).c_str());
  return started.error();
}

Result<> Machines::boot(const std::string& machine, MachineRecord record, const Cgroup& cgroup) {
  const MachineFiles files(machine);
  if (std::exchange(record.guest, guest_) != guest_) {
    if (auto saved = files.save(record); !saved) return saved;
  }
  if (auto reset = files.reset_for_boot(); !reset) return reset;
  if (auto booted = boot_guest(machine, record, cgroup); !booted) return booted;

  const Fd guest = cgroup.guest();
  if (!guest)
    return Error{Code::unavailable, "the guest ended as it started", "Run `paddock doctor`."};
  if (auto networked = set_up_network(guest); !networked) return networked;
  return finish_start(machine, record, cgroup);
}

Result<> Machines::resume(const std::string& machine, const MachineRecord& record,
                          const Cgroup& cgroup) {
  if (!dumps::is_whole(machine)) {
    return Error{Code::conflict, "its memory cannot be restored: the dump is incomplete",
                 files_only_remedy};
  }
  const auto commit = [&] {
    if (dumps::has_connections(machine)) cgroup.each_process(&cut_outbound_connections);
    return finish_start(machine, record, cgroup);
  };
  if (auto restored = criu_.restore({machine, dumps::path(machine), commit}, record, cgroup);
      !restored) {
    return restored;
  }
  std::ignore = dumps::drop(machine);
  return {};
}

Result<> Machines::finish_start(const std::string& machine, const MachineRecord& record,
                                const Cgroup& cgroup) {
  const auto cpus = (record.limits.cpu_millis + 999) / 1000;
  cgroup.narrow_cpus(cpus, next_cpu_.fetch_add(cpus));
  // Not earlier: saved memory may hold more watches than it would be given now.
  if (auto limited = limit_file_watches(cgroup.guest()); !limited) return limited;
  if (auto limited = pool_->limit(MachineFiles(machine).disk(), record.limits.disk_bytes);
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

Result<> Machines::stop(const StopSpec& spec) {
  const Cgroup cgroup = cgroups_.of(spec.machine);
  if (!spec.memory) {
    if (auto ended = cgroup.destroy(); !ended) return ended;
    return dumps::drop(spec.machine);
  }

  const auto draft = dumps::begin_draft(spec.machine);
  if (!draft) return draft.error();
  const auto publish = [&] { return dumps::publish_draft(spec.machine); };
  auto dumped =
      criu_.dump({.machine = spec.machine, .images = *draft, .while_frozen = publish}, cgroup);
  if (dumped) return cgroup.destroy();
  std::ignore = dumps::drop(spec.machine);
  return dumped;
}

Result<> Machines::copy_disk(const CopySpec& spec) {
  const MachineFiles copy(spec.to);
  if (auto copied = pool_->copy(MachineFiles(spec.from).disk(), copy.disk()); !copied)
    return copied;
  return copy.disown_original();
}

Result<> Machines::copy_with_memory(const CopySpec& spec, const Cgroup& cgroup) {
  const auto draft = dumps::begin_draft(spec.to);
  if (!draft) return draft.error();
  // Any later, and the disk would be ahead of the memory.
  const auto copy = [&] { return copy_disk(spec); };
  auto dumped = criu_.dump({spec.from, *draft, true, copy}, cgroup);
  return dumped ? dumps::publish_draft(spec.to) : dumped;
}

Result<bool> Machines::copy(const CopySpec& spec) {
  const Cgroup cgroup = cgroups_.of(spec.from);
  Result<> made;
  if (!cgroup.guest()) {
    made = copy_at_rest(spec);
  } else {
    pool_->flush(MachineFiles(spec.from).disk());
    made = spec.memory ? copy_with_memory(spec, cgroup)
                       : cgroup.while_frozen([&] { return copy_disk(spec); });
  }
  if (!made) return made.error();
  return dumps::exists_for(spec.to);
}

Result<> Machines::copy_at_rest(const CopySpec& spec) {
  if (auto copied = copy_disk(spec); !copied) return copied;
  return spec.memory && dumps::exists_for(spec.from) ? dumps::share(spec.from, spec.to)
                                                     : Result<>();
}

Result<> Machines::destroy(const std::string& machine) {
  if (auto ended = cgroups_.of(machine).destroy(); !ended) return ended;
  if (auto dropped = dumps::drop(machine); !dropped) return dropped;
  if (auto removed = remove_tree(image_root(machine)); !removed) return removed;
  return pool_->destroy(MachineFiles(machine).disk());
}

std::vector<MachineState> Machines::list() {
  std::vector<MachineState> machines;
  for (const auto& name : list_folder(machines_path)) {
    if (!is_id(name, "m")) continue;
    machines.push_back({name, cgroups_.of(name).guest_id() != 0, dumps::exists_for(name)});
  }
  return machines;
}

Statistics Machines::statistics(const std::string& machine) {
  const Cgroup cgroup = cgroups_.of(machine);
  return {.running = cgroup.guest_id() != 0,
          .cpu_ms = cgroup.cpu_ms(),
          .disk_bytes = pool_->usage(MachineFiles(machine).disk()),
          .memory_kills = cgroup.memory_kills(),
          .refused_processes = cgroup.refused_processes(),
          .memory_bytes = cgroup.memory_bytes(),
          .processes = cgroup.processes()};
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
