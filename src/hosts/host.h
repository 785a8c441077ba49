#pragma once

// A host supplies machines, and a byte stream to the guest in each. It knows nothing of sandboxes,
// their names or their owners. Every request and reply has a field table, so it can cross a wire.

#include <functional>
#include <memory>
#include <stop_token>

#include "base/fields.h"
#include "base/stream.h"
#include "base/units.h"
#include "images/image.h"
#include "trees/change.h"
#include "wire/rpc.h"

namespace paddock {

namespace host_kind {
inline constexpr auto docker = "local-docker-operator";
inline constexpr auto kubernetes = "kubernetes-operator";
inline constexpr auto machine = "machine";
}  // namespace host_kind

inline constexpr auto files_only_remedy = "Repeat with memory set to false to keep only files.";

// The gateway knows a shortage by these, and does more about it than a host can.
inline constexpr auto short_of_disk_remedy = "Delete sandboxes, checkpoints, images or artifacts.";
inline constexpr auto short_of_memory_remedy = "Stop or delete a sandbox, and try again.";

struct Limits {
  std::int64_t cpu_millis = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t disk_bytes = 0;
  std::int64_t processes = 0;

  bool operator==(const Limits&) const = default;

  static void describe(Fields<Limits>& fields);
};

inline constexpr Limits lowest_limits{100, 64 * mib, 16 * mib, 16};
inline constexpr Limits highest_limits{1'024'000, 16'384 * gib, 65'536 * gib, 1'000'000};

inline void Limits::describe(Fields<Limits>& fields) {
  const auto add = [&](auto name, auto member, auto help) {
    fields.required(name, member, help).range(lowest_limits.*member, highest_limits.*member);
  };
  add("cpu_millis", &Limits::cpu_millis, "Thousandths of a CPU.");
  add("memory_bytes", &Limits::memory_bytes, "Memory.");
  add("disk_bytes", &Limits::disk_bytes, "Disk, beyond the image.");
  add("processes", &Limits::processes, "Processes and threads.");
}

struct Traits {
  std::string region;
  std::string storage;
  std::string cgroups;
  // Why the disk limit is not enforced. Empty if it is.
  std::string no_disk_limit;
  // Why processes do not survive a stop or come along in a snapshot. Empty if they do.
  std::string no_memory;

  std::string kind = "local";
  std::string no_sleep;
  std::string no_process_limit;
  // Why the network rules may not hold. Empty if they do.
  std::string no_egress_control;
  // Its machines are an engine's containers: they take images by reference, reach the network by
  // proxy variables, and count their own use.
  bool containers = false;
  bool takes_images = false;  // From the gateway, by `import_image`.
  bool only_workspace =
      false;  // The rest of a disk does not survive a stop, or come along in a copy.
  std::int64_t cpus = 0;
  std::int64_t memory_bytes = 0;

  template <class View = Traits>
  static void describe(Fields<View>& fields) {
    fields.required("kind", &Traits::kind, "What runs its sandboxes.").max_bytes(100);
    fields.required("region", &Traits::region, "The region that sandboxes report.").max_bytes(200);
    fields
        .optional("storage", &Traits::storage, "How disks are kept: btrfs, copy, volume or claim.")
        .max_bytes(100);
    fields.optional("cgroups", &Traits::cgroups, "The cgroup version: v1 or v2.").max_bytes(100);
    fields.optional("no_disk_limit", &Traits::no_disk_limit, "Why disk limits are not enforced.")
        .max_bytes(4000);
    fields.optional("no_memory", &Traits::no_memory, "Why it cannot keep memory.").max_bytes(4000);
    fields.optional("no_sleep", &Traits::no_sleep, "Why its sandboxes never sleep.").max_bytes(200);
    fields
        .optional("no_process_limit", &Traits::no_process_limit,
                  "Why process limits are not enforced.")
        .max_bytes(200);
    fields
        .optional("no_egress_control", &Traits::no_egress_control,
                  "Why network rules may not hold.")
        .max_bytes(200);
    fields.optional("containers", &Traits::containers,
                    "Its sandboxes are containers of an engine.");
    fields.optional("takes_images", &Traits::takes_images, "The gateway sends it images.");
    fields.optional("only_workspace", &Traits::only_workspace, "Only /workspace outlasts a boot.");
    fields.optional("cpus", &Traits::cpus, "Of its machine.");
    fields.optional("memory_bytes", &Traits::memory_bytes, "Likewise.");
  }
};

struct MachineSpec {
  std::string machine;
  std::string image;  // As `Image::files` gives it.
  Limits limits;
  std::string snapshot;  // If it begins with the files of one.

  static MachineSpec of(std::string machine, const Image& image, const Limits& limits) {
    return {std::move(machine), image.files(), limits, image.snapshot};
  }

  static void describe(Fields<MachineSpec>& fields) {
    fields.required("machine", &MachineSpec::machine).id("m");
    fields.required("image", &MachineSpec::image);
    fields.optional("snapshot", &MachineSpec::snapshot).id("m");
    fields.required("limits", &MachineSpec::limits);
  }
};

struct StopSpec {
  std::string machine;
  bool memory = false;

  static void describe(Fields<StopSpec>& fields) {
    fields.required("machine", &StopSpec::machine).id("m");
    fields.required("memory", &StopSpec::memory);
  }
};

// A snapshot is a machine that is never started, so both have m_ ids.
struct CopySpec {
  std::string from;
  std::string to;
  bool memory = false;  // If there is any.
  // The memory is only for starts that follow at once, and need not outlast a crash.
  bool transient = false;
  // It serves to read or to make room, and so is made even when the disk is down to its reserve.
  bool urgent = false;

  static void describe(Fields<CopySpec>& fields) {
    fields.required("from", &CopySpec::from).id("m");
    fields.required("to", &CopySpec::to).id("m");
    fields.required("memory", &CopySpec::memory);
    fields.optional("transient", &CopySpec::transient);
    fields.optional("urgent", &CopySpec::urgent);
  }
};

struct DiffSpec {
  std::string before;  // A snapshot. Empty for the image of `after`.
  std::string after;
  std::string path;  // As a sandbox would write it: absolute, without dots.
  bool with_content = false;

  static void describe(Fields<DiffSpec>& fields) {
    fields.optional("before", &DiffSpec::before).id("m");
    fields.required("after", &DiffSpec::after).id("m");
    fields.required("path", &DiffSpec::path);
    fields.required("with_content", &DiffSpec::with_content);
  }
};

struct MachineState {
  std::string machine;
  bool running = false;
  bool has_memory = false;
  std::int64_t disk_bytes = 0;
  std::int64_t dump_bytes = 0;

  static void describe(Fields<MachineState>& fields) {
    fields.required("machine", &MachineState::machine);
    fields.required("running", &MachineState::running);
    fields.required("has_memory", &MachineState::has_memory);
    fields.optional("disk_bytes", &MachineState::disk_bytes);
    fields.optional("dump_bytes", &MachineState::dump_bytes);
  }
};

// The counters start again at each start.
struct Statistics {
  bool running = false;
  std::int64_t cpu_ms = 0;
  std::int64_t disk_bytes = 0;
  std::int64_t memory_kills = 0;
  std::int64_t refused_processes = 0;
  std::int64_t memory_bytes = 0;
  std::int64_t processes = 0;
  std::string ended_by;  // If the host knows why it is not running.
  // Of its saved memory, or while it runs about what that would take.
  std::int64_t dump_bytes = 0;
  // It has never reached its own memory limit, so any kill was for lack of memory on the host.
  bool below_memory_limit = false;

  static void describe(Fields<Statistics>& fields) {
    fields.optional("ended_by", &Statistics::ended_by).max_bytes(500);
    fields.optional("dump_bytes", &Statistics::dump_bytes);
    fields.optional("below_memory_limit", &Statistics::below_memory_limit);
    fields.required("running", &Statistics::running);
    fields.required("cpu_ms", &Statistics::cpu_ms);
    fields.required("disk_bytes", &Statistics::disk_bytes);
    fields.required("memory_kills", &Statistics::memory_kills);
    fields.required("refused_processes", &Statistics::refused_processes);
    fields.required("memory_bytes", &Statistics::memory_bytes);
    fields.required("processes", &Statistics::processes);
  }
};

// What a host can still give to sandboxes. A figure is negative once a reserve is being used.
struct Capacity {
  static constexpr std::int64_t unlimited = std::int64_t{1} << 52;

  std::int64_t memory_bytes = unlimited;
  std::int64_t disk_bytes = unlimited;

  static void describe(Fields<Capacity>& fields) {
    fields.required("memory_bytes", &Capacity::memory_bytes).range(-unlimited, unlimited);
    fields.required("disk_bytes", &Capacity::disk_bytes).range(-unlimited, unlimited);
  }
};

// The caller makes one call at a time that changes a machine, apart from `destroy`. What `stop`
// and `copy` have saved survives a power cut once they return.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  virtual Task<Result<Traits>> traits() = 0;

  // Empty for an image that has to be built first.
  virtual Task<Result<std::optional<Image>>> find_image(std::string name) = 0;
  // Sends "progress" events.
  virtual Task<Result<Image>> build_image(std::string name, bool again,
                                          wire::EventSink progress) = 0;

  // From a tar archive of a root file system. Only for a host that `takes_images`.
  virtual Task<Result<>> import_image(
      std::string /*name*/, Source /*archive*/) {  // NOLINT(performance-unnecessary-value-param)
    co_return Error{Code::conflict, "this host takes no image from the gateway",
                    "Push it to a registry."};
  }

  // Makes a disk. Nothing runs until `start`.
  virtual Task<Result<>> create(MachineSpec spec) = 0;
  // Resumes the machine's saved memory if it has any, and then gives true. Otherwise boots it.
  // Memory that cannot be restored is a `conflict`, and stays saved.
  virtual Task<Result<bool>> start(std::string machine) = 0;
  // With memory, saves it; if that fails, the machine runs on. Without, forgets any that was saved.
  virtual Task<Result<>> stop(StopSpec spec) = 0;
  // Copies a machine as it is at one instant, running or not. Gives whether memory came along.
  // After a failure the original is unharmed, and the copy is to be destroyed.
  virtual Task<Result<bool>> copy(CopySpec spec) = 0;
  // Between machines that are not running.
  virtual Task<Result<Changes>> diff(DiffSpec spec) = 0;
  // Sends every file that differs in a folder as a tar archive, in "data" events: its old version
  // below before/, and its new one below after/.
  virtual Task<Result<>> export_changes(DiffSpec spec, wire::EventSink sink,
                                        std::stop_token stop) = 0;
  // Turns the workspace of a machine at rest into a root file system. The machine's id can then
  // stand for an image, until it is destroyed.
  virtual Task<Result<>> make_root(std::string machine) = 0;
  // Fails with `not_found` when the machine is not running.
  virtual Task<Result<std::shared_ptr<Stream>>> connect(std::string machine,
                                                        std::string hostname) = 0;
  // Also clears away a half-made machine, and succeeds if there is none. It may come during another
  // change of that machine, which then fails.
  virtual Task<Result<>> destroy(std::string machine) = 0;

  // A machine that is missing here does not come back after a power cut.
  virtual Task<Result<std::vector<MachineState>>> list() = 0;
  virtual Task<Result<Statistics>> statistics(std::string machine) = 0;

  // All that a snapshot's disk holds beyond its lower layers, whoever wrote it. This reads every
  // folder.
  virtual Task<Result<std::int64_t>> measure(
      std::string /*snapshot*/) {  // NOLINT(performance-unnecessary-value-param)
    co_return Error{Code::conflict, "this host does not measure its disks", {}};
  }

  // An engine or a cluster decides for itself what fits.
  virtual Task<Result<Capacity>> capacity() { co_return Capacity{}; }
};

}  // namespace paddock
