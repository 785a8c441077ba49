#include "operations/sandbox_view.h"

#include <fmt/core.h>

namespace paddock {

std::string describe_limits(const Limits& limits, const Traits& traits) {
  return fmt::format(
      "{:g} CPU{}, {} of memory, {}, {} processes", static_cast<double>(limits.cpu_millis) / 1000,
      limits.cpu_millis == 1000 ? "" : "s", format_size(limits.memory_bytes),
      traits.no_disk_limit.empty() ? format_size(limits.disk_bytes) + " of disk" : "no disk limit",
      limits.processes);
}

SandboxView view_of(const Sandbox& sandbox, const Traits& traits) {
  const SandboxRecord& record = sandbox.record;
  return {.name = record.name,
          .id = record.id,
          .status = record.status,
          .size = record.size,
          .region = traits.region,
          .host = record.host,
          .profile = record.profile,
          .image = record.image_name,
          .resources = describe_limits(record.limits, traits),
          .persistence =
              "Files last until it is deleted. Processes outlive a restart of the "
              "gateway, but not a reboot of its machine. It does not sleep when idle.",
          .created_at = format_time(record.created_unix_ms),
          .labels = record.labels,
          .note = sandbox.progress.empty() ? record.notice
                                           : "Its image is being built: " + sandbox.progress + "."};
}

}  // namespace paddock
