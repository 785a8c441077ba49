#pragma once

// What callers and hosts both say of a host.

#include "base/fields.h"
#include "base/units.h"

namespace paddock {

namespace host_kind {
inline constexpr auto docker = "local-docker-operator";
inline constexpr auto kubernetes = "kubernetes-operator";
inline constexpr auto machine = "machine";
}  // namespace host_kind

// Where a volume or a folder may appear in a sandbox. Gives the path in its one spelling.
Result<std::string> mount_target(std::string_view path);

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

// Something that a host can do, or else the reason why it cannot. Only the reason travels.
struct Capability {
  std::string why_not;

  explicit operator bool() const { return why_not.empty(); }
  [[nodiscard]] bool empty() const { return why_not.empty(); }
};

template <>
struct Codec<Capability> {
  static json::object type() { return Codec<std::string>::type(); }
  static Result<> decode(Capability& out, const json::value& value, const Decoding& decoding) {
    return Codec<std::string>::decode(out.why_not, value, decoding);
  }
  static json::value encode(const Capability& capability, std::string& attachments) {
    return Codec<std::string>::encode(capability.why_not, attachments);
  }
};

struct HostCapabilities {
  std::string region;
  std::string storage;
  std::string cgroups;
  Capability limits_disk;
  // Processes survive a stop, and come along in a snapshot.
  Capability keeps_memory;
  std::string kind = "local";
  Capability sleeps;
  Capability limits_processes;
  Capability enforces_egress;
  // Its instances are an engine's containers: they take images by reference, reach the network by
  // proxy variables, and count their own use.
  bool containers = false;
  bool takes_images = false;      // From the gateway, by `import_image`.
  bool nests_containers = false;  // Its instances can be allowed to run containers.
  bool only_workspace =
      false;  // The rest of a disk does not survive a stop, or come along in a copy.
  std::int64_t cpus = 0;
  std::int64_t memory_bytes = 0;

  // These do not travel. The gateway decides them, and no operator can claim one.
  bool is_trusted = false;     // The gateway's administrator runs it, and not a workspace.
  bool stores_images = false;  // The workspaces' images lie there, as snapshots.
  bool has_warm_pool = false;
  bool is_metered = false;
  bool is_backed_up = false;

  template <class View = HostCapabilities>
  static void describe(Fields<View>& fields) {
    fields.required("kind", &HostCapabilities::kind, "What runs its sandboxes.").max_bytes(100);
    fields.required("region", &HostCapabilities::region, "The region that sandboxes report.")
        .max_bytes(200);
    fields
        .optional("storage", &HostCapabilities::storage,
                  "How disks are kept: btrfs, copy, volume or claim.")
        .max_bytes(100);
    fields.optional("cgroups", &HostCapabilities::cgroups, "The cgroup version: v1 or v2.")
        .max_bytes(100);
    fields
        .optional("no_disk_limit", &HostCapabilities::limits_disk,
                  "Why disk limits are not enforced.")
        .max_bytes(4000);
    fields.optional("no_memory", &HostCapabilities::keeps_memory, "Why it cannot keep memory.")
        .max_bytes(4000);
    fields.optional("no_sleep", &HostCapabilities::sleeps, "Why its sandboxes never sleep.")
        .max_bytes(200);
    fields
        .optional("no_process_limit", &HostCapabilities::limits_processes,
                  "Why process limits are not enforced.")
        .max_bytes(200);
    fields
        .optional("no_egress_control", &HostCapabilities::enforces_egress,
                  "Why network rules may not hold.")
        .max_bytes(200);
    fields.optional("containers", &HostCapabilities::containers,
                    "Its sandboxes are containers of an engine.");
    fields.optional("takes_images", &HostCapabilities::takes_images,
                    "The gateway sends it images.");
    fields.optional("only_workspace", &HostCapabilities::only_workspace,
                    "Only /workspace outlasts a boot.");
    fields.optional("nests_containers", &HostCapabilities::nests_containers,
                    "Its sandboxes can be allowed to run containers.");
    fields.optional("cpus", &HostCapabilities::cpus, "Of its machine.");
    fields.optional("memory_bytes", &HostCapabilities::memory_bytes, "Likewise.");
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
  // The part of `dump_bytes` that it has in common with others, or at rest that a start need not
  // load. `sharers` counts it and those others.
  std::int64_t shared_bytes = 0;
  std::int64_t sharers = 1;

  // At rest: what its processes held. The dump may be larger.
  std::int64_t saved_memory_bytes = 0;
  std::int64_t cached_bytes = 0;

  [[nodiscard]] std::int64_t unshared_bytes() const { return dump_bytes - shared_bytes; }

  static void describe(Fields<Statistics>& fields) {
    fields.optional("ended_by", &Statistics::ended_by).max_bytes(500);
    fields.optional("dump_bytes", &Statistics::dump_bytes);
    fields.optional("below_memory_limit", &Statistics::below_memory_limit);
    fields.optional("shared_bytes", &Statistics::shared_bytes).range(0, gib * gib);
    fields.optional("saved_memory_bytes", &Statistics::saved_memory_bytes);
    fields.optional("cached_bytes", &Statistics::cached_bytes);
    fields.optional("sharers", &Statistics::sharers).range(1, INT32_MAX);
    fields.required("running", &Statistics::running);
    fields.required("cpu_ms", &Statistics::cpu_ms);
    fields.required("disk_bytes", &Statistics::disk_bytes);
    fields.required("memory_kills", &Statistics::memory_kills);
    fields.required("refused_processes", &Statistics::refused_processes);
    fields.required("memory_bytes", &Statistics::memory_bytes);
    fields.required("processes", &Statistics::processes);
  }
};

}  // namespace paddock
