#pragma once

#include "sandboxes/guest_connections.h"
#include "sandboxes/instance_collector.h"
#include "sandboxes/volumes.h"

namespace paddock {

class MemoryPressure;

enum class IfStopped : std::uint8_t { refuse, start };

// What is saved of a sandbox. Memory comes with the files.
enum class Keep : std::uint8_t { files, memory };

inline Keep most_that_is_kept(const HostCapabilities& capabilities) {
  return capabilities.keeps_memory ? Keep::memory : Keep::files;
}

// Moves a sandbox between running, sleeping, stopped and deleted.
class Lifecycle {
 public:
  // `memory` puts sandboxes to sleep through this, and is asked when a start lacks memory.
  Lifecycle(Registry& registry, InstanceCollector& collector, Hosts& hosts,
            GuestConnections& guests, const Profiles& profiles, const Volumes& volumes,
            MemoryPressure* memory)
      : registry_(registry),
        collector_(collector),
        hosts_(hosts),
        guests_(guests),
        profiles_(profiles),
        volumes_(volumes),
        memory_(memory) {}

  // At start-up: loads the records, and ends what the last gateway left half made.
  Task<Result<>> recover();
  // When a host comes online: makes the records agree with it.
  Task<Result<>> rejoin(std::string host_key);

  // What the sandbox's next user must be told. It is handed out once.
  Task<std::string> take_notice(SandboxPtr sandbox);

  // Destroys the sandbox. Whatever holds its lock for more than a moment is cut short.
  Task<Result<>> remove(SandboxPtr sandbox);

  // Returns when the sandbox is running and its guest is linked.
  Task<Result<>> wake(const SandboxLock& lock, IfStopped if_stopped);
  // `status` is sleeping or stopped. If memory cannot be saved, the sandbox runs on.
  Task<Result<>> hibernate(const SandboxLock& lock, Status status, Keep keep);
  // Copies the sandbox's instance without waking it. Gives whether memory came along.
  Task<Result<bool>> snapshot(const SandboxLock& lock, CopySpec copy);
  Task<Result<>> destroy(const SandboxLock& lock);

  // Starts the record's instance, and links its guest.
  Task<Result<GuestConnection>> launch(SandboxRecord record);
  // Makes `guest` the sandbox's own. Calls on an earlier one fail, with `why` after the name.
  void adopt(const SandboxLock& lock, GuestConnection guest,
             std::string_view why = "was restarted");

 private:
  Task<Result<>> reconcile(const SandboxLock& lock, std::optional<InstanceState> instance);
  Task<> watch(SandboxPtr sandbox, GuestConnection guest);
  Task<> reconnect(SandboxPtr sandbox);
  Task<Result<>> check_connection(const SandboxLock& lock);
  Task<Result<>> resume_or_boot(const SandboxLock& lock);
  Task<Result<>> save_memory_and_stop(const SandboxLock& lock);
  Task<> resume_guest(SandboxRecord record, GuestConnection guest);
  Task<Result<bool>> start_instance(SandboxRecord record);
  Task<Result<>> note_loss(const SandboxLock& lock, std::string ended_by);
  // For a change that has happened on the host, whether or not the database can be written.
  Task<Result<>> note(const SandboxLock& lock, SandboxRecord record);
  Task<> cut_short_and_clear(SandboxPtr sandbox, InstancePins pins,
                             std::shared_ptr<AsyncCondition> done);

  Registry& registry_;
  InstanceCollector& collector_;
  Hosts& hosts_;
  GuestConnections& guests_;
  const Profiles& profiles_;
  const Volumes& volumes_;
  MemoryPressure* memory_;
};

// Why a sandbox in this status cannot do work.
Error not_ready(const Sandbox& sandbox);
// An error unless the sandbox is running, sleeping or stopped.
Result<> expect_settled(const Sandbox& sandbox);

// Whether memory is to be kept. Unless the caller says, it is wherever it can be.
Result<bool> wants_memory(const HostCapabilities& capabilities, std::optional<bool> asked,
                          const Checkpoint& source = {.memory = true});

}  // namespace paddock
