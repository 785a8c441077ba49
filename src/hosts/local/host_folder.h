#pragma once

// The local host's part of a state folder, which only root can read:
//
//   layout.json    the format version and what was chosen at the first start
//   lock           held by the operator
//   cgroups.json   where instances may be running
//   pool.img       the btrfs pool; or else the folder `pool`
//   criu-passed    the CRIU and kernel that passed the trial
//   dumps/         saved memory
//   earlier/       what running instances were last saved to or restored from
//   images/        the built-in images that instances stand on
//   roots/         the files of imported images, by instance
//   guests/        each version of paddock-guest that an instance uses, by digest

#include "base/fd.h"
#include "hosts/host.h"
#include "hosts/local/pool.h"

namespace paddock {

struct LocalHostSettings {
  std::string region = "local";
  std::string storage = "auto";  // Or "btrfs" or "copy". It counts at the first start.
  std::int64_t storage_limit = INT64_MAX;
  std::int64_t memory_reserve = 256 * mib;
  std::int64_t disk_reserve = 512 * mib;
  std::int64_t memory_limit = 0;  // For all sandboxes together. Zero goes by the machine's memory.
};

struct HostLayout {
  // In version 1, built-in images lay only in the cache.
  static constexpr std::int64_t current_version = 2;
  std::int64_t version = current_version;
  InstanceId instance;  // Tells this gateway's cgroups from another's.
  std::int64_t first_id = first_sandbox_id;
  std::string storage;
  std::string why_not_btrfs;

  static void describe(Fields<HostLayout>& fields) {
    fields.required("version", &HostLayout::version);
    fields.required("instance", &HostLayout::instance);
    fields.required("first_id", &HostLayout::first_id);
    fields.required("storage", &HostLayout::storage);
    fields.optional("why_not_btrfs", &HostLayout::why_not_btrfs);
  }
};

// Empty before the first start. A newer format is an error.
Result<std::optional<HostLayout>> read_host_layout(const std::string& folder);

Result<> write_host_layout(const std::string& folder, const HostLayout& layout);

// Waits for the operator of an earlier gateway to finish what it began.
Result<Fd> lock_host_folder(const std::string& folder);

struct OpenPool {
  HostLayout layout;
  std::unique_ptr<Pool> pool;
};

// Mounts the pool at `pool_path`, choosing and recording its kind at the first start.
Result<OpenPool> open_pool(const std::string& folder, const LocalHostSettings& settings);

// Copies the guest program to `guests_path`, where an upgrade cannot change it. Gives its digest.
Result<std::string> install_guest(const std::string& folder, const std::string& program);

// Kills every instance and removes the folder.
Result<> erase_host_folder(const std::string& folder);

}  // namespace paddock
