#pragma once

// A host supplies instances, and a byte stream to the guest in each. It knows nothing of sandboxes,
// their names or their owners. Every request and reply has a field table, so it can cross a wire.

#include <functional>
#include <memory>
#include <stop_token>

#include "api/host_types.h"
#include "archive/change.h"
#include "base/fields.h"
#include "base/stream.h"
#include "base/units.h"
#include "builtin_images/image.h"
#include "wire/rpc.h"

namespace paddock {

inline constexpr auto files_only_remedy = "Repeat with memory set to false to keep only files.";

// The gateway knows a shortage by these, and does more about it than a host can.
inline constexpr auto short_of_disk_remedy = "Delete sandboxes, checkpoints, images or artifacts.";
inline constexpr auto short_of_memory_remedy = "Stop or delete a sandbox, and try again.";

// A volume, or a folder of the host's machine, as an instance sees it.
struct SharedMount {
  std::string target;
  InstanceId volume;
  std::string folder;  // In place of a volume: the id that the operator gave its owner.
  bool writable = false;

  bool operator==(const SharedMount&) const = default;

  static void describe(Fields<SharedMount>& fields) {
    fields.required("target", &SharedMount::target);
    fields.optional("volume", &SharedMount::volume).id("m");
    fields.optional("folder", &SharedMount::folder).id("fld");
    fields.optional("writable", &SharedMount::writable);
  }
};

// What an instance runs with. It is given at every start, since a copy may be older than a change.
struct InstanceSettings {
  Limits limits;
  std::vector<SharedMount> mounts;  // The same at every start of an instance and of its copies.
  bool allows_containers = false;   // Its root may make namespaces and mounts.
  std::string user;                 // Who owns the files of mounted folders. Empty for root.

  static void describe(Fields<InstanceSettings>& fields) {
    fields.required("limits", &InstanceSettings::limits);
    fields.optional("mounts", &InstanceSettings::mounts);
    fields.optional("allows_containers", &InstanceSettings::allows_containers);
    fields.optional("user", &InstanceSettings::user);
  }
};

struct InstanceSpec {
  InstanceId instance;
  LayerId image;  // As `Image::files` gives it.
  Limits limits;
  SnapshotId snapshot;  // If it begins with the files of one.
  std::vector<SharedMount> mounts;

  static InstanceSpec of(InstanceId instance, const Image& image, const Limits& limits) {
    return {std::move(instance), image.files(), limits, image.snapshot};
  }

  static void describe(Fields<InstanceSpec>& fields) {
    fields.required("machine", &InstanceSpec::instance).id("m");
    fields.required("image", &InstanceSpec::image);
    fields.optional("snapshot", &InstanceSpec::snapshot).id("m");
    fields.required("limits", &InstanceSpec::limits);
    fields.optional("mounts", &InstanceSpec::mounts);
  }
};

struct StopSpec {
  InstanceId instance;
  bool memory = false;

  static void describe(Fields<StopSpec>& fields) {
    fields.required("machine", &StopSpec::instance).id("m");
    fields.required("memory", &StopSpec::memory);
  }
};

// A snapshot is an instance that is never started, so both have m_ ids.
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

struct InstanceState {
  InstanceId instance;
  bool running = false;
  bool has_memory = false;
  std::int64_t disk_bytes = 0;
  std::int64_t dump_bytes = 0;

  static void describe(Fields<InstanceState>& fields) {
    fields.required("machine", &InstanceState::instance);
    fields.required("running", &InstanceState::running);
    fields.required("has_memory", &InstanceState::has_memory);
    fields.optional("disk_bytes", &InstanceState::disk_bytes);
    fields.optional("dump_bytes", &InstanceState::dump_bytes);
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

// The caller makes one call at a time that changes an instance, apart from `destroy`. What `stop`
// and `copy` have saved survives a power cut once they return.
class Host {
 public:
  Host() = default;
  Host(const Host&) = delete;
  Host& operator=(const Host&) = delete;
  virtual ~Host() = default;

  virtual Task<Result<HostCapabilities>> capabilities() = 0;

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
  virtual Task<Result<>> create(InstanceSpec spec) = 0;
  // Makes an instance that is never started, and whose workspace any number of others can mount.
  virtual Task<Result<>> create_volume(InstanceId volume, std::int64_t bytes) = 0;

  // Resumes the instance's saved memory if it has any, and then gives true. Otherwise boots it.
  // Memory that cannot be restored is a `conflict`, and stays saved. Without `settings` it has the
  // limits that it was made with.
  virtual Task<Result<bool>> start(InstanceId instance,
                                   std::optional<InstanceSettings> settings) = 0;

  // Takes effect at once if it runs. Fails, and changes nothing, if it uses more than the new
  // limits.
  virtual Task<Result<>> resize(InstanceId instance, Limits limits) = 0;
  // With memory, saves it; if that fails, the instance runs on. Without, forgets any that was
  // saved.
  virtual Task<Result<>> stop(StopSpec spec) = 0;
  // Copies an instance as it is at one instant, running or not. Gives whether memory came along.
  // After a failure the original is unharmed, and the copy is to be destroyed.
  virtual Task<Result<bool>> copy(CopySpec spec) = 0;
  // Between instances that are not running.
  virtual Task<Result<Changes>> diff(DiffSpec spec) = 0;
  // Sends every file that differs in a folder as a tar archive, in "data" events: its old version
  // below before/, and its new one below after/.
  virtual Task<Result<>> export_changes(DiffSpec spec, wire::EventSink sink,
                                        std::stop_token stop) = 0;
  // Turns the workspace of an instance at rest into a root file system. The instance's id can then
  // stand for an image, until it is destroyed.
  virtual Task<Result<>> make_root(InstanceId instance) = 0;
  // Fails with `not_found` when the instance is not running.
  virtual Task<Result<std::shared_ptr<Stream>>> connect(InstanceId instance,
                                                        std::string hostname) = 0;
  // Also clears away a half-made instance, and succeeds if there is none. It may come during
  // another change of that instance, which then fails.
  virtual Task<Result<>> destroy(InstanceId instance) = 0;

  // An instance that is missing here does not come back after a power cut.
  virtual Task<Result<std::vector<InstanceState>>> list() = 0;
  virtual Task<Result<Statistics>> statistics(InstanceId instance) = 0;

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
