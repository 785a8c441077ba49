#include "hosts/local/machines.h"

#include <set>

#include "base/files.h"
#include "base/ids.h"
#include "hosts/local/network.h"
#include "hosts/local/runtime.h"

namespace paddock {

Machines::Machines(std::unique_ptr<Pool> pool, CgroupRoots cgroups, std::string guest)
    : pool_(std::move(pool)), cgroups_(std::move(cgroups)), guest_(std::move(guest)) {}

Result<> Machines::create(const MachineSpec& spec) {
  const MachineFiles files(spec.machine);
  if (auto made = pool_->create(files.disk()); !made) return made;
  return files.populate({.image = spec.image, .guest = guest_, .limits = spec.limits});
}

Result<> Machines::start(const std::string& machine) {
  const MachineFiles files(machine);
  const auto record = files.load();
  if (!record) return record.error();
  if (!exists(images_path + "/" + record->image)) {
    return Error{Code::unavailable, "the image " + record->image + " is missing from the cache",
                 "Restore the cache folder from a backup."};
  }
  if (auto ended = cgroups_.of(machine).destroy(); !ended) return ended;

  // A disk that is full must still boot, so that someone can make room.
  if (auto lifted = pool_->limit(files.disk(), 0); !lifted) return lifted;
  const Cgroup cgroup = cgroups_.of(machine);
  auto started = boot(machine, *record, cgroup);
  if (started) started = pool_->limit(files.disk(), record->limits.disk_bytes);
  if (!started) std::ignore = cgroup.destroy();
  return started;
}

Result<> Machines::boot(const std::string& machine, MachineRecord record, const Cgroup& cgroup) {
  const MachineFiles files(machine);
  if (std::exchange(record.guest, guest_) != guest_) {
    if (auto saved = files.save(record); !saved) return saved;
  }
  if (auto reset = files.reset_for_boot(); !reset) return reset;
  if (auto made = cgroup.create(record.limits); !made) return made;
  if (auto booted = boot_guest(machine, record, cgroup); !booted) return booted;

  const Fd guest = cgroup.guest();
  if (!guest)
    return Error{Code::unavailable, "the guest ended as it started", "Run `paddock doctor`."};
  const auto cpus = (record.limits.cpu_millis + 999) / 1000;
  cgroup.narrow_cpus(cpus, next_cpu_.fetch_add(cpus));
  return set_up_network(guest);
}

Result<Fd> Machines::connect(const std::string& machine, const std::string& hostname) {
  const Fd guest = cgroups_.of(machine).guest();
  if (!guest) return Error{Code::not_found, "the machine is not running", {}};
  return connect_to_guest(guest, hostname);
}

Result<> Machines::destroy(const std::string& machine) {
  if (auto ended = cgroups_.of(machine).destroy(); !ended) return ended;
  return pool_->destroy(MachineFiles(machine).disk());
}

std::vector<MachineState> Machines::list() {
  std::vector<MachineState> machines;
  for (const auto& name : list_folder(machines_path)) {
    if (is_id(name, "m")) machines.push_back({name, static_cast<bool>(cgroups_.of(name).guest())});
  }
  return machines;
}

Statistics Machines::statistics(const std::string& machine) {
  const Cgroup cgroup = cgroups_.of(machine);
  return {.running = static_cast<bool>(cgroup.guest()),
          .disk_bytes = pool_->usage(MachineFiles(machine).disk()),
          .memory_kills = cgroup.memory_kills(),
          .refused_processes = cgroup.refused_processes()};
}

void Machines::remove_unused_guests() {
  const auto guests = list_folder(guests_path);
  if (guests.size() == 1) return;
  std::set<std::string> used{guest_};
  for (const auto& name : list_folder(machines_path)) {
    if (const auto record = MachineFiles(name).load()) used.insert(record->guest);
  }
  for (const auto& guest : guests) {
    if (!used.contains(guest)) std::ignore = remove_tree(guests_path + "/" + guest);
  }
}

}  // namespace paddock
