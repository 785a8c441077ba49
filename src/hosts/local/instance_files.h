#pragma once

// Where things are, in the operator's private mounts.

#include <string>
#include <vector>

#include "hosts/host.h"
#include "hosts/local/confinement.h"
#include "hosts/local/folder_grants.h"
#include "hosts/local/private_mounts.h"
#include "os/process.h"

namespace paddock {

inline const std::string pool_path = private_root + "/pool";
inline const std::string instances_path = pool_path + "/machines";
inline const std::string images_path = private_root + "/images";
inline const std::string guests_path = private_root + "/guests";
// One mount, since the two have files in common.
inline const std::string host_folder_path = private_root + "/host";
inline const std::string dumps_path = host_folder_path + "/dumps";
inline const std::string earlier_dumps_path = host_folder_path + "/earlier";
inline const std::string roots_path = private_root + "/roots";
inline const std::string scratch_path = private_root + "/scratch";
// Each launch mounts its instance's root here, in a namespace of its own.
inline const std::string launch_root_path = private_root + "/root";

inline constexpr auto guest_path_inside = "/.paddock/guest";
// The one on which CRIU is tried.
inline constexpr auto trial_instance = "m_0000000000000000";

// The folder with an image's files, or with its uppermost layer.
std::string image_root(const std::string& image);
// All its layers, as overlayfs takes them.
std::string image_layers(const std::string& image);

// What an image has in /workspace. Empty if it has no such folder.
Fd open_image_workspace(const std::string& image);

// What an instance was made from. It lies on the instance's disk, out of the sandbox's sight.
struct InstanceRecord {
  std::string image;
  std::string guest;  // The digest of the guest that it last booted with.
  Limits limits;
  std::vector<SharedMount> mounts;
  std::vector<FolderGrant> folders;
  bool allows_containers = false;  // At its last boot.

  bool operator==(const InstanceRecord&) const = default;

  [[nodiscard]] Confinement confinement() const {
    return allows_containers ? Confinement::allowing_containers : Confinement::usual;
  }

  static void describe(Fields<InstanceRecord>& fields) {
    fields.optional("mounts", &InstanceRecord::mounts);
    fields.optional("folders", &InstanceRecord::folders);
    fields.optional("allows_containers", &InstanceRecord::allows_containers);
    fields.required("image", &InstanceRecord::image);
    fields.required("guest", &InstanceRecord::guest);
    fields.required("limits", &InstanceRecord::limits);
  }
};

struct Bind {
  std::string source;
  std::string target;
};

// An instance's disk:
//
//   machine.json   its InstanceRecord
//   upper, work    the overlay above the image
//   workspace      /workspace and /work
//   docker         /var/lib/docker, since an overlay cannot hold another
//   spool, shm     job output and /dev/shm, which last for one boot
class InstanceFiles {
 public:
  explicit InstanceFiles(const InstanceId& instance)
      : instance_(instance), disk_(instances_path + "/" + instance) {}

  [[nodiscard]] const std::string& disk() const { return disk_; }

  Result<> populate(const InstanceRecord& record) const;
  Result<> reset_for_boot(Confinement confinement) const;
  // As `Host::make_root`.
  Result<> make_root(const std::stop_token& stop) const;
  // Before a start. overlayfs notes its folders by file handles, and refuses to mount once the disk
  // is a copy or the image has been moved. This removes such notes, and it makes them afresh.
  Result<> fit_overlay(const InstanceRecord& record) const;
  // Whether it was last mounted on another copy of its image than today's.
  [[nodiscard]] bool image_has_moved(const InstanceRecord& record) const;
  // The part of `fit_overlay` which concerns the image.
  Result<> forget_origins() const;
  Result<InstanceRecord> load() const;
  Result<> save(const InstanceRecord& record) const;

  // The folders of the disk that the sandbox sees beside its root.
  [[nodiscard]] std::vector<Bind> binds(Confinement confinement) const;
  // Mounts the instance's root at `launch_root_path`, for the child alone.
  [[nodiscard]] std::vector<Step> mount_root(const InstanceRecord& record) const;

 private:
  std::string instance_;
  std::string disk_;
};

}  // namespace paddock
