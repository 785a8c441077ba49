#include "server/metrics.h"

#include <fmt/core.h>
#include <unistd.h>

#include "base/files.h"
#include "base/version.h"

namespace paddock {
namespace {

template <class Number>
std::string single_metric(std::string_view name, std::string_view type, std::string_view help,
                          Number value) {
  return fmt::format("{}{} {}\n", metric_heading(name, type, help), name, value);
}

std::string by_status(std::string_view name, std::string_view help,
                      const std::map<std::string_view, int>& counts) {
  std::string text = metric_heading(name, "gauge", help);
  for (const auto& [status, count] : counts)
    text += fmt::format("{}{{status=\"{}\"}} {}\n", name, status, count);
  return text;
}

std::string sandboxes_text(const Sandboxes& sandboxes) {
  std::map<std::string_view, int> counts{
      {"starting", 0}, {"running", 0}, {"sleeping", 0}, {"stopped", 0}, {"failed", 0}};
  for (const auto& sandbox : sandboxes.registry.all()) ++counts[name_of(sandbox->record().status)];
  std::map<std::string_view, int> hosts{{"online", 1}, {"offline", 0}};
  for (const auto& entry : sandboxes.hosts.records().all()) {
    const auto& [workspace, name] = entry.first;
    const SandboxRecord there{.workspace = workspace, .host = name};
    ++hosts[sandboxes.hosts.online(there.host_key()) ? "online" : "offline"];
  }
  return by_status("paddock_sandboxes", "Sandboxes.", counts) +
         by_status("paddock_hosts", "Hosts, with the local one.", hosts);
}

std::int64_t resident_bytes() {
  const std::string pages = read_file("/proc/self/statm").value_or("0 0");
  return parse_integer(split(pages, ' ').at(1)).value_or(0) * ::sysconf(_SC_PAGESIZE);
}

}  // namespace

std::string GatewayMetrics::text() const {
  return metric_heading("paddock_build_info", "gauge", "The release.") +
         fmt::format("paddock_build_info{{version=\"{}\"}} 1\n", paddock_version) +
         sandboxes_text(sandboxes_) + calls_.text() +
         single_metric("paddock_reload_failed", "gauge", "Whether the last reload was refused.",
                       settings_failed ? 1 : 0) +
         single_metric("process_start_time_seconds", "gauge", "When the gateway started.",
                       started_unix_ms_ / 1000) +
         single_metric("process_cpu_seconds_total", "counter", "The gateway's own CPU time.",
                       static_cast<double>(std::clock()) / CLOCKS_PER_SEC) +
         single_metric("process_resident_memory_bytes", "gauge", "The gateway's own memory.",
                       resident_bytes());
}

}  // namespace paddock
