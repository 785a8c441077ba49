#pragma once

#include "sandboxes/guest_link.h"
#include "sandboxes/inventory.h"

namespace paddock {

// Moves a sandbox between running, sleeping, stopped and deleted.
class Lifecycle {
 public:
  Lifecycle(Registry& registry, Inventory& inventory, Hosts& hosts, GuestLinks& links,
            const Profiles& profiles)
      : registry_(registry),
        inventory_(inventory),
        hosts_(hosts),
        links_(links),
        profiles_(profiles) {}

  // Is asked when a host lacks that much memory for a start. True if it is free now.
  std::function<Task<bool>(std::string host_key, std::int64_t bytes)> free_memory;

  // At start-up: loads the records, and ends what the last gateway left half made.
  Task<Result<>> recover();
  // When a host comes online: makes the records agree with it.
  Task<Result<>> rejoin(std::string host_key);

  // What the sandbox's next user must be told. It is handed out once.
  Task<std::string> take_notice(SandboxPtr sandbox);

  // Destroys the sandbox. Whatever holds its transition for more than a moment is cut short.
  Task<Result<>> remove(SandboxPtr sandbox);

  // The caller of all that follows holds the sandbox's transition.

  // Returns when the sandbox is running and its guest is linked. A stopped one must be asked for.
  Task<Result<>> wake(SandboxPtr sandbox, bool even_if_stopped);
  // `status` is sleeping or stopped. If memory cannot be saved, the sandbox runs on.
  Task<Result<>> hibernate(SandboxPtr sandbox, Status status, bool memory);
  // Copies the sandbox's machine without waking it. Gives whether memory came along.
  Task<Result<bool>> snapshot(SandboxPtr sandbox, CopySpec copy);
  Task<Result<>> destroy(SandboxPtr sandbox);

  // Starts the record's machine, and links its guest.
  Task<Result<Link>> launch(SandboxRecord record);
  // Makes `link` the sandbox's own. Calls on an earlier one fail, with `why` after the name.
  void adopt(const SandboxPtr& sandbox, Link link, std::string_view why = "was restarted");

 private:
  Task<Result<>> reconcile(SandboxPtr sandbox, std::optional<MachineState> machine);
  Task<> watch(SandboxPtr sandbox, Link link);
  Task<> relink(SandboxPtr sandbox);
  Task<Result<>> check_link(SandboxPtr sandbox);
  Task<Result<>> resume_or_boot(SandboxPtr sandbox);
  Task<Result<>> save_memory_and_stop(SandboxPtr sandbox);
  Task<> resume_guest(SandboxRecord record, Link link);
  Task<Result<bool>> start_machine(SandboxRecord record);
  Task<Result<>> note_loss(SandboxPtr sandbox, std::string ended_by);
  // For a change that has happened on the host, whether or not the database can be written.
  Task<Result<>> note(SandboxPtr sandbox, SandboxRecord record);
  Task<> cut_short_and_clear(SandboxPtr sandbox, Pins pins, std::shared_ptr<Signal> done);

  Registry& registry_;
  Inventory& inventory_;
  Hosts& hosts_;
  GuestLinks& links_;
  const Profiles& profiles_;
};

// Why a sandbox in this status cannot do work.
Error not_ready(const Sandbox& sandbox);
// An error unless the sandbox is running, sleeping or stopped.
Result<> expect_settled(const Sandbox& sandbox);

}  // namespace paddock
